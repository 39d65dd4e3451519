from qual_learner.cli.main import main

raise SystemExit(main())
