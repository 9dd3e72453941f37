# bam on discretised cubic regression splines with k = 30, with term selection.
suppressMessages({library(mgcv); library(jsonlite)})
arguments <- commandArgs(trailingOnly = TRUE)
rows <- seq_len(as.integer(arguments[2]))
columns <- as.integer(arguments[3])
data <- as.data.frame(matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = columns + 1))
formula <- reformulate(sprintf("s(V%d, bs = 'cr', k = 30)", seq_len(columns)), sprintf("V%d", columns + 1))
training <- data[rows, ]
threads <- as.integer(Sys.getenv("OMP_NUM_THREADS"))

seconds <- system.time(
  model <- bam(formula, family = arguments[4], data = training, discrete = TRUE, select = TRUE, nthreads = threads)
)[["elapsed"]]

predictions <- as.vector(predict(model, data[-rows, ], type = "response"))
cat(toJSON(list(seconds = seconds, predictions = predictions), auto_unbox = TRUE, digits = 8), "\n")
