"""`python -m lotfit`."""

from lotfit.cli import main

if __name__ == "__main__":
    main()
