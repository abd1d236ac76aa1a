# R's vectors as the columns of the library's tables.

# `rows` number the rows in messages, and `source` names the data.
new_table <- function(columns, rows, source) {
  names(columns) <- as_utf8(as.character(names(columns)))
  columns <- Map(as_column, columns, names(columns))
  list(columns = columns, rows = as.integer(rows), source = as_utf8(source))
}

table_rows <- function(table, which) {
  table$columns <- lapply(table$columns, `[`, which)
  table$rows <- table$rows[which]
  table
}

as_column <- function(values, name) {
  values <- without_user_missing(values)
  if (inherits(values, "POSIXt")) {
    .Date(as.double(as.POSIXct(values)) / 86400)
  } else if (inherits(values, "Date")) {
    .Date(as.double(values))
  } else if (inherits(values, "difftime")) {
    .difftime(as.double(values, units = "days"), "days")
  } else if (inherits(values, "integer64") && any(abs(values) >= 2^53, na.rm = TRUE)) {
    as.character(values)
  } else if (is.factor(values)) {
    structure(as.integer(values), levels = as_utf8(levels(values)), class = "factor")
  } else if (is.character(values)) {
    as_utf8(as.character(unclass(values)))
  } else if (is.logical(values)) {
    as.logical(values)
  } else if (typeof(values) %in% c("double", "integer")) {
    as.double(if (inherits(values, "haven_labelled")) unclass(values) else values)
  } else {
    abort("`", name, "` is of type ", typeof(values), "; use numbers, text, logicals or a factor")
  }
}

# haven keeps SPSS's codes for missing answers as values, and lists them in attributes.
without_user_missing <- function(values) {
  if (!inherits(values, "haven_labelled_spss")) {
    return(values)
  }
  codes <- as.vector(unclass(values))
  is_missing <- codes %in% attr(values, "na_values")
  range <- attr(values, "na_range")
  if (!is.null(range)) is_missing <- is_missing | (codes >= range[1] & codes <= range[2])
  structure(replace(unclass(values), which(is_missing), NA), class = class(values))
}

# Bytes that are not text are spelt out as `<e9>`, so that labels that differ in them stay apart.
as_utf8 <- function(text) {
  declared <- !validUTF8(text) | Encoding(text) == "latin1"
  text[declared] <- iconv(enc2utf8(text[declared]), "UTF-8", "UTF-8", sub = "byte")
  text
}

# Where a formula's names are looked up: in `data`, and then in `env`.
new_scope <- function(data, env, expression) {
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    abort("the data must be a data frame, not ", class(data)[1])
  }
  if (is.list(data) && any(vapply(data, inherits, NA, "haven_labelled_spss"))) {
    data[] <- lapply(data, without_user_missing)
  }
  list(data = data, env = env, source = if (is.name(expression)) label_of(expression) else "data")
}

label_of <- function(expression) {
  as_utf8(if (is.name(expression)) as.character(expression) else deparse1(expression))
}

quoted <- function(label) {
  .Call(C_quote_name, label)
}

require_columns <- function(wanted, scope) {
  known <- as_utf8(as.character(names(scope$data)))
  for (name in as_utf8(wanted)) checked(.Call(C_require_column, scope$source, known, name))
}

look_up <- function(name, scope) {
  if (name %in% names(scope$data)) scope$data[[name]] else get0(name, scope$env)
}

evaluate <- function(expression, scope) {
  explain <- function(problem) {
    # A missing column called `time` would otherwise be taken for the function of that name.
    is_absent <- function(name) is.null(look_up(name, scope)) || is.function(look_up(name, scope))
    if (!"$" %in% all.names(expression)) {
      require_columns(Filter(is_absent, all.vars(expression)), scope)
    }
    abort("cannot compute `", label_of(expression), "`: ", problem)
  }
  value <- tryCatch(
    eval(expression, scope$data, scope$env),
    error = function(error) explain(conditionMessage(error))
  )
  if (is.null(value) || is.function(value)) explain("it has no values")
  value
}

# The name of the function that an expression calls, without its package.
function_name <- function(expression) {
  if (is.call(expression)) sub("^[[:alnum:].]+::", "", deparse1(expression[[1]])) else ""
}
