"""`python -m rankstream` is the command too."""

from _rankstream_command import main

if __name__ == "__main__":
    main()
