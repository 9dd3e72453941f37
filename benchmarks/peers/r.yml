channels: [conda-forge, nodefaults]
dependencies:
  - r-base=4.3
  - r-grpreg=3.5.0
  - r-mgcv=1.9
  - r-jsonlite
