from quadriga._command import main

main()
