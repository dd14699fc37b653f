"""The signs and codes of currencies, before or after an amount."""

import re

import polars as pl

PRICE_NAMES = "price cost amount msrp preis prix precio preco prezzo prijs pris cena"

_PLAIN = (
    "USD EUR GBP CHF JPY CNY RMB INR BRL AUD NZD HKD SGD SEK NOK DKK ISK PLN CZK HUF RON BGN RUB "
    "UAH MXN ARS CLP ZAR KRW TWD THB IDR MYR VND PKR BDT NGN EGP AED SAR ILS "
    "kr Kr zł Kč Rs Rp lei лв руб грн 円 元 원 บาท đ"  # noqa: RUF001
)
# Each of these is also a word, a unit or the start of a model's name. It is a currency only where
# the column is named as a price, or the amount has cents.
_DOUBTFUL = (
    "AFN ALL AMD ANG AOA AWG AZN BAM BBD BHD BIF BMD BND BOB BSD BTN BWP BYN BZD CAD CDF COP CRC "
    "CUP CVE DJF DOP DZD ERN ETB FJD FKP GEL GHS GIP GMD GNF GTQ GYD HNL HRK HTG IQD IRR JMD JOD "
    "KES KGS KHR KMF KPW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR "
    "MVR MWK MZN NAD NIO NPR OMR PAB PEN PGK PHP PYG QAR RSD RWF SBD SCR SDG SHP SLE SOS SRD SSP "
    "STN SVC SYP SZL TJS TMT TND TOP TRY TTD TZS UGX UYU UZS VES VUV WST XAF XCD XCG XOF XPF YER "
    "ZMW ZWG R RM Ft TL Fr S/ Bs KSh Ksh Tk din zl Kc Dhs ден ريال ریال د.إ ر.س"
)
_SIGN = r"[A-Z]{0,3}\p{Sc}(?: ?(?:US|CA)$)?"  # as in €, R$ and $US
# Amounts in these have no thousandths, and are written with this mark between thousands.
_GROUPED_BY = {
    ",": r"^(US)?\$|[£¥￥円元₩원₹]|Rs|USD|GBP|JPY|CNY|KRW|INR",
    ".": r"Rp|IDR|[₫đ]|VND|CLP|COP|ISK|HUF|Ft|R\$|BRL",
}


def without_currency(cells: pl.Series) -> pl.Series:
    text = cells.str.normalize("NFKC").str.replace_all(_SIGN, "")
    either = _without(text, f"{_PLAIN} {_PLAIN.lower()} {_PLAIN.upper()} {_DOUBTFUL}")
    if any(word in cells.name.lower() for word in PRICE_NAMES.split()):
        return either
    cents = text.str.contains(r"\d[.,]\d\d(\D|$)") & text.str.contains(r"[A-Z]{3}")
    return either.zip_with(cents.fill_null(False), _without(text, _PLAIN))


def priced(cells: pl.Series) -> pl.Series:
    """Which cells name a currency."""
    return without_currency(cells) != cells.str.normalize("NFKC")


def currencies(amounts: pl.Series) -> list[str]:
    """The signs and codes that stand with these amounts."""
    signs = amounts.filter(priced(amounts)).str.replace_all(r"[\d\s\p{P}\p{Sm}]", "")
    return signs.unique().sort().to_list()


def thousands_mark(cells: pl.Series) -> str | None:
    """The mark in amounts such as 1,200円 and Rp 15.000, if their currency settles what it is."""
    for mark, currencies in _GROUPED_BY.items():
        settled = cells.str.contains(mark, literal=True) & cells.str.contains(currencies)
        if len(cells) and settled.all():
            return mark
    return None


def _without(text: pl.Series, names: str) -> pl.Series:
    name = rf"(?:{'|'.join(map(re.escape, names.split()))})\.?"
    text = text.str.replace(rf"^([-(\u2212]?)\s*{name}\s*([-\d\u2212])", "$1$2")
    return text.str.replace(rf"([\d\p{{Pd}}])\s*{name}(\)?)$", "$1$2")
