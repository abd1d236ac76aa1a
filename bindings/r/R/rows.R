# Choosing the rows to hand to the library, which drops and reports those with missing values.

whole_table <- function(columns, scope) {
  table <- new_table(columns, seq_len(NROW(columns[[1]])), scope$source)
  counts <- lengths(table$columns)
  odd <- match(TRUE, counts != counts[1])
  if (!is.na(odd)) {
    both <- c(odd, 1)
    abort(paste0("`", names(counts)[both], "` has length ", counts[both], collapse = ", but "))
  }
  table
}

# Gives the `text` and `variables` of a condition for the library, or else what is `left_to_r`.
read_subset <- function(subset, scope) {
  if (!is_delegated(subset, scope, "condition")) {
    return(list(left_to_r = subset))
  }
  read_value(subset, scope)
}

select_rows <- function(table, subset, scope) {
  if (is.null(subset) || is.null(as_expression(subset, scope))) {
    return(table)
  }
  chosen <- evaluate(subset, scope)
  refuse_typos(subset, scope)
  if (is.logical(chosen)) {
    if (!length(chosen) %in% c(1, length(table$rows))) {
      abort("`subset` has ", length(chosen), " values for ", length(table$rows), " rows")
    }
    if (anyNA(chosen)) tell(paste("Rows left out where `subset` is NA:", sum(is.na(chosen))))
    chosen <- chosen & !is.na(chosen)
  } else if (is.character(chosen)) {
    chosen <- match(chosen, rownames(scope$data))
  } else if (!is.numeric(chosen)) {
    abort("`subset` must be a condition, or the numbers or names of rows")
  }
  rows <- table$rows[chosen]
  if (anyNA(rows)) abort("`subset` names rows that ", scope$source, " does not have")
  table_rows(table, rows)
}

is_left_to_library <- function(action) {
  any(vapply(list(stats::na.omit, stats::na.exclude, stats::na.pass), identical, NA, action))
}

apply_na_action <- function(table, action, ends) {
  if (is_left_to_library(action)) {
    return(table)
  }
  frame <- action(list2DF(close_open_ends(table$columns, ends)))
  kept <- as.integer(row.names(frame))
  dropped <- length(table$rows) - length(kept)
  if (dropped > 0) tell(paste("Rows left out by `na.action`:", dropped))
  new_table(as.list(frame), table$rows[kept], table$source)
}

# An interval that lacks one end is censored, not missing.
close_open_ends <- function(columns, ends) {
  if (length(ends) == 2) {
    absent <- lapply(columns[ends], is.na)
    columns[[ends[1]]][absent[[1]] & !absent[[2]]] <- 0
    columns[[ends[2]]][absent[[2]] & !absent[[1]]] <- Inf
  }
  columns
}
