# The left side of a formula, as the library's `Surv(...)` and the columns that it names.

# Gives the response's `text`, its `columns`, the labels of the `ends` of its intervals, and with
# several kinds of event the level that is `censored`.
read_response <- function(expression, entry, scope) {
  arguments <- list()
  if (function_name(expression) == "Surv") {
    arguments <- surv_arguments(expression)
    if (!is.null(entry) && !is.null(arguments$entry)) abort("`entry` is given twice")
  }
  # survival::Surv() takes neither of these.
  named <- c(list(), entry = entry %||% arguments$entry, cause = arguments$cause)
  arguments[names(named)] <- NULL
  if (length(arguments) > 0) expression <- as.call(c(quote(survival::Surv), arguments))
  response <- read_surv_call(arguments, scope) %||% read_surv_object(expression, scope)
  for (name in names(named)) {
    part <- read_value(named[[name]], scope)
    response$columns <- c(response$columns, columns_of(part$variables))
    response$arguments <- c(response$arguments, paste0(name, "=", part$text))
  }
  response$text <- paste0("Surv(", toString(response$arguments), ")")
  response
}

surv_arguments <- function(call) {
  signature <- function(time, time2, event, type, origin, entry, cause) NULL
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
  usual <- c("2 ", "2 right", "3 ", "3 counting", "2 mstate", "3 mstate", "2 interval2")
  if (!form %in% usual || !is.null(arguments$origin)) {
    return(NULL)
  }
  read <- lapply(unname(parts), read_value, scope)
  columns <- columns_of(do.call(c, lapply(read, `[[`, "variables")))
  texts <- vapply(read, `[[`, "", "text")
  if (type == "interval2") {
    arguments <- c(texts, "type=\"interval2\"")
    return(list(arguments = arguments, columns = columns, ends = names(columns)))
  }
  last <- length(parts)
  status <- values_if_known(parts[[last]], scope)
  # survival takes any factor for states. With two levels, the first may as well be the event.
  if (type == "mstate" || nlevels(status) > 2) {
    return(state_response(texts, columns, levels(status)[1]))
  }
  texts[last] <- spell_event(texts[last], status, is_delegated(parts[[last]], scope))
  list(arguments = texts, columns = columns)
}

# R's rule for codes 1 and 2, spelt out so that the fit's formula shows how the events were read.
spell_event <- function(text, status, is_compound) {
  codes <- if (is.numeric(status)) unclass(status)
  if (!all(codes %in% c(1, 2, NA)) || !2 %in% codes) {
    return(text)
  }
  sprintf(if (is_compound) "(%s) == 2" else "%s == 2", text)
}

state_response <- function(arguments, columns, censored) {
  list(arguments = c(arguments, "type=\"mstate\""), columns = columns, censored = censored)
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
  states <- c("(censored)", attr(surv, "states"))
  surv <- as.data.frame(unclass(surv))
  prefix <- if (is.name(expression)) label_of(expression) else "Surv"
  labelled <- function(columns) stats::setNames(columns, paste(prefix, names(columns)))
  if (type %in% c("left", "interval")) {
    return(interval_response(labelled(interval_ends(surv, type))))
  }
  if (endsWith(type, "counting") && any(is.na(surv$start) & !is.na(surv$stop))) {
    warn(
      "hazbayes_blanked_rows_warning",
      "`", prefix, "` has rows with no start. Surv() blanks it wherever it is not before the ",
      "stop; to keep rows whose entry equals their exit, write Surv() in the formula itself"
    )
  }
  if (length(states) > 1) surv$status <- factor(states[surv$status + 1], states)
  columns <- labelled(as.list(surv))
  arguments <- vapply(names(columns), quoted, "")
  if (length(states) > 1) {
    return(state_response(arguments, columns, states[1]))
  }
  list(arguments = arguments, columns = columns)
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
