"""The arrays that training hands to serving."""
