from pixkin.cli import main

main()
