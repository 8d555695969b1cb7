"""`python -m mmsar.app`, which is what torchrun needs."""

from mmsar.app.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
