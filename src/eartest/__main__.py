from eartest.cli import main

main()
