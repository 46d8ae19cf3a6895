"""ML-Agents' trainers on TensorFlow 2. It is slow to import, so the names in __init__.pyi load on use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
