from stillthere.cli import main

main()
