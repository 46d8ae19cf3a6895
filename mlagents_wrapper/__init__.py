"""MineRL, live or recorded, as ML-Agents BrainInfo. The names load on use, so workers start quickly."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
