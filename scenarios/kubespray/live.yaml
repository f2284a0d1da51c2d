# Faults of the newest revision that was tried, each with the flags that show it. Paths start at this folder.
commit: 46dbdd399
faults: []
