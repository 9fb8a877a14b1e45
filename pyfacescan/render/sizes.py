"""The sizes that pictures are shown and encoded at."""

SCREEN_SIDE = 1280
"""The longest side of a picture in the window."""


def fitted(width: int, height: int, bounds: tuple[int, int]) -> tuple[int, int]:
    """The largest size of this shape within `bounds`."""
    scale = min(bounds[0] / width, bounds[1] / height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def even(size: tuple[int, int]) -> tuple[int, int]:
    """4:2:0 video cannot have an odd size."""
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def inner_size(size: tuple[int, int], canvas: tuple[int, int]) -> tuple[int, int]:
    """The even size of a picture between the black bars of an even `canvas`."""
    return canvas if even(size) == canvas else even(fitted(*even(size), canvas))


def within(size: tuple[int, int], longest_side: int | None) -> tuple[int, int]:
    return fitted(*size, (longest_side, longest_side)) if longest_side and max(size) > longest_side else size
