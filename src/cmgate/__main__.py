"""`python -m cmgate`, and the script to hand to `spark-submit`."""

from cmgate.cli import main

if __name__ == "__main__":
    main()
