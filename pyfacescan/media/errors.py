"""What goes wrong with a source. These errors never hold a password, in their text or in a chained cause."""


class SourceError(OSError):
    """A source cannot be read, or not to its end."""


class PasswordRefused(SourceError):
    """A camera refused the user name or the password."""


class Unreachable(SourceError):
    """A network camera gives no video now, and may later."""


class Forbidden(Unreachable):
    """A camera answered 403, which some do when they have all the viewers that they can serve."""
