# The group lasso on natural splines with 6 degrees of freedom, tuned by 5-fold cross-validation.
suppressMessages({library(grpreg); library(splines); library(jsonlite)})
arguments <- commandArgs(trailingOnly = TRUE)
rows <- seq_len(as.integer(arguments[2]))
columns <- as.integer(arguments[3])
data <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = columns + 1)
set.seed(0)

seconds <- system.time({
  bases <- lapply(seq_len(columns), function(j) suppressWarnings(ns(data[rows, j], df = 6)))
  group <- rep(seq_len(columns), sapply(bases, ncol))
  model <- suppressWarnings(
    cv.grpreg(do.call(cbind, bases), data[rows, columns + 1], group, family = arguments[4], nfolds = 5)
  )
})[["elapsed"]]

new <- do.call(cbind, lapply(seq_len(columns), function(j) predict(bases[[j]], data[-rows, j])))
predictions <- as.vector(predict(model, new, type = "response"))
cat(toJSON(list(seconds = seconds, predictions = predictions), auto_unbox = TRUE, digits = 8), "\n")
