from kgstream.cli import main

main()
