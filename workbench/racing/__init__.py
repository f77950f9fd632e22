"""Study 2: World Models on CarRacing, with the nine-point filter."""
