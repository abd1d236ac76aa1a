# The left side of a formula, as the library's `Surv(...)` and the columns that it names.

# Gives the `text` of the response, its `columns`, and the labels of the `ends` of its intervals.
read_response <- function(expression, entry, scope) {
  arguments <- list()
  if (function_name(expression) == "Surv") {
    arguments <- surv_arguments(expression)
    if (!is.null(entry) && !is.null(arguments$entry)) abort("`entry` is given twice")
    entry <- entry %||% arguments$entry
    arguments$entry <- NULL
    expression <- as.call(c(quote(survival::Surv), arguments))
  }
  response <- read_surv_call(arguments, scope) %||% read_surv_object(expression, scope)
  if (!is.null(entry)) {
    response$columns[[label_of(entry)]] <- evaluate(entry, scope)
    response$arguments <- c(response$arguments, paste0("entry=", quoted(label_of(entry))))
  }
  response$text <- paste0("Surv(", toString(response$arguments), ")")
  response
}

surv_arguments <- function(call) {
  signature <- function(time, time2, event, type, origin, entry) NULL
  matched <- tryCatch(
    match.call(signature, call),
    error = function(error) abort("in Surv(): ", conditionMessage(error))
  )
  as.list(matched)[-1]
}

# Reads the usual forms without calling Surv(), which would blank rows whose entry equals their
# exit, and turn impossible rows into missing ones. Gives NULL for any other form.
read_surv_call <- function(arguments, scope) {
  parts <- arguments[intersect(c("time", "time2", "event"), names(arguments))]
  type <- if (is.null(arguments$type)) "" else evaluate(arguments$type, scope)
  form <- paste(c(length(parts), type), collapse = " ")
  usual <- c("2 ", "2 right", "3 ", "3 counting", "2 interval2")
  if (!form %in% usual || !is.null(arguments$origin)) {
    return(NULL)
  }
  columns <- lapply(parts, evaluate, scope)
  names(columns) <- vapply(parts, label_of, "")
  if (type == "interval2") {
    return(interval_response(columns))
  }
  last <- length(parts)
  event <- read_event(parts[[last]], columns[[last]], scope)
  times <- vapply(names(columns)[-last], quoted, "")
  list(arguments = c(times, event$text), columns = c(columns[-last], event$columns))
}

read_event <- function(expression, values, scope) {
  test <- NULL
  if (compares_column_with_number(expression, scope)) {
    test <- c(function_name(expression), label_of(expression[[3]]))
    expression <- expression[[2]]
    values <- evaluate(expression, scope)
  } else if (is.numeric(values) && all(values %in% c(1, 2, NA)) && 2 %in% values) {
    # R's rule, spelt out so that the fit's formula shows how the events were read.
    test <- "== 2"
  }
  label <- label_of(expression)
  text <- paste(c(quoted(label), test), collapse = " ")
  list(text = text, columns = stats::setNames(list(values), label))
}

compares_column_with_number <- function(expression, scope) {
  function_name(expression) %in% c("==", "!=", "<", "<=", ">", ">=") &&
    is.name(expression[[2]]) && is.double(expression[[3]]) && is.finite(expression[[3]]) &&
    is.numeric(evaluate(expression[[2]], scope))
}

interval_response <- function(ends) {
  arguments <- c(vapply(names(ends), quoted, ""), "type=\"interval2\"")
  list(arguments = arguments, columns = ends, ends = names(ends))
}

read_surv_object <- function(expression, scope) {
  surv <- evaluate(expression, scope)
  if (!inherits(surv, "Surv")) {
    abort("the response `", label_of(expression), "` must be a Surv object, as Surv(time, event)")
  }
  type <- attr(surv, "type")
  surv <- as.data.frame(unclass(surv))
  prefix <- if (is.name(expression)) label_of(expression) else "Surv"
  labelled <- function(columns) stats::setNames(columns, paste(prefix, names(columns)))
  if (type %in% c("left", "interval")) {
    return(interval_response(labelled(interval_ends(surv, type))))
  }
  if (!type %in% c("right", "counting")) {
    abort("multi-state responses are not supported; name one event, as in status == \"died\"")
  }
  if (type == "counting" && any(is.na(surv$start) & !is.na(surv$stop))) {
    warn(
      "hazbayes_blanked_rows_warning",
      "`", prefix, "` has rows with no start. Surv() blanks it wherever it is not before the ",
      "stop; to keep rows whose entry equals their exit, write Surv() in the formula itself"
    )
  }
  columns <- labelled(as.list(surv))
  list(arguments = vapply(names(columns), quoted, ""), columns = columns)
}

# Surv's status for intervals is 0 right-censored, 1 exact, 2 left-censored or 3 between two times.
interval_ends <- function(surv, type) {
  status <- if (type == "left") 2 - surv$status else surv$status
  time <- surv[[1]]
  list(
    left = ifelse(status == 2, NA_real_, time),
    right = ifelse(status == 0, NA_real_, ifelse(status == 3, surv[[2]], time))
  )
}
