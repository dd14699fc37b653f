"""Sparse matrices and arrays, as torch sees them."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from genet_core.compiled.arrays import Floats


def tensor(array: Any, device: torch.device) -> Tensor:
    """A copy on the device, as float32 or int64."""
    kind = torch.float32 if np.asarray(array).dtype.kind == "f" else torch.int64
    return torch.tensor(array, dtype=kind, device=device)


def array(values: Tensor) -> Floats:
    return values.detach().cpu().numpy().copy()


def rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`, with a gradient that is summed in a fixed order."""
    return functional.embedding(rows, table)


def scaled(matrix: Any, rows: float, columns: float = 0) -> Any:
    """The matrix with each entry divided by powers of its row's and its column's sums."""
    by_row = np.maximum(matrix.sum(axis=1), 1e-12) ** -rows
    by_column = np.maximum(matrix.sum(axis=0), 1e-12) ** -columns
    product = sparse.diags_array(by_row) @ matrix @ sparse.diags_array(by_column)
    return product.astype(np.float32).tocsr()


class SparseMatrix:
    """A constant sparse matrix whose product with a dense one can be differentiated."""

    def __init__(self, matrix: Any, device: torch.device) -> None:
        self._forward, self._backward = (
            (
                tensor(one.indices, device).int(),
                tensor(one.indptr, device).int(),
                tensor(one.data, device),
            )
            for one in (matrix.tocsr(), matrix.T.tocsr())
        )

    def __matmul__(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense, self._forward, self._backward)  # type: ignore[no-untyped-call]
        return product


def _multiply(csr: tuple[Tensor, Tensor, Tensor], dense: Tensor) -> Tensor:
    columns, starts, values = csr
    return functional.embedding_bag(
        columns, dense, starts, mode="sum", per_sample_weights=values, include_last_offset=True
    )


class _Product(torch.autograd.Function):
    """Keeps the transpose, which torch's own sparse product would rebuild at every step."""

    @staticmethod
    def forward(context: Any, dense: Tensor, matrix: Any, transposed: Any) -> Tensor:
        context.transposed = transposed
        return _multiply(matrix, dense.detach().contiguous())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _multiply(context.transposed, gradients[0].contiguous()), None, None
