from galindex.cli import main

main()
