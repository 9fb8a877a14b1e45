"""Telling the user's mistakes, which get a sentence, from our own bugs, which get a traceback."""

import dis


def is_users_to_mend(error: BaseException) -> bool:
    """The library refuses input with `raise ValueError`. One that NumPy or Python raised for it is a bug."""
    if isinstance(error, OSError):
        return True
    innermost = error.__traceback__
    while innermost and innermost.tb_next:
        innermost = innermost.tb_next
    if not isinstance(error, ValueError) or innermost is None:
        return False
    frame = innermost.tb_frame
    is_ours = frame.f_globals.get("__name__", "").startswith("pyfacescan.")
    return is_ours and dis.opname[frame.f_code.co_code[innermost.tb_lasti]] == "RAISE_VARARGS"


def sentence(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror.lower()}"
    return str(error)
