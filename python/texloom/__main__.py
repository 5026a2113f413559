from texloom.cli import main

main()
