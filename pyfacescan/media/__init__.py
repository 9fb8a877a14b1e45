"""Pictures and their timing: decoding, frames, orientation and stills."""
