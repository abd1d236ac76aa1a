# Drawing the report's plots with base graphics. The library decides what each one shows.

# More rows of panels than this go on further pages.
most_rows <- 3

plot.hazbayes <- function(x, type = NULL, newdata = NULL, given = NULL, ...) {
  type <- type %||% default_plot(x$summary, newdata)
  if (!is.character(type) || length(type) != 1) abort("`type` must be the name of one plot")
  view <- report_view(x, newdata, substitute(newdata), given)
  caption <- draw_plot(checked(.Call(C_plot_sketch, x$bytes, view, type)), ...)
  if (is.null(newdata) && type %in% c("survival", "hazard")) tell_of_shared_inputs(x)
  invisible(caption)
}

draw_plot <- function(plot, ...) {
  refuse_dots(..., passing = c(names(formals(graphics::plot.default)), names(graphics::par())))
  panels <- rapply(plot$figure$panels, spell_symbols, "character", how = "replace")
  if (length(panels) > 1) {
    columns <- plot$figure$columns
    old <- graphics::par(mfrow = c(min(ceiling(length(panels) / columns), most_rows), columns))
    on.exit(graphics::par(old))
  }
  for (panel in panels) draw_panel(panel, crowded = length(panels) > 1, ...)
  invisible(plot$caption)
}

# R's pdf() device has no minus sign or Greek letters.
spell_symbols <- function(text) {
  gsub("\u03b2", "beta", gsub("\u03b3", "gamma", gsub("\u2212", "-", text)))
}

# The library's typical subjects vary one column at a time, which age and I(age^2) cannot do.
tell_of_shared_inputs <- function(fit) {
  inputs <- unlist(lapply(fit$variables, `[[`, "inputs"))
  if (length(fit$columns) > length(fit$variables) || anyDuplicated(inputs)) {
    tell("Columns computed from one variable are varied apart. For real subjects, pass `newdata`.")
  }
}

default_plot <- function(summary, newdata) {
  usual <- if (is.null(summary[["states"]])) "survival" else "states"
  if (is.null(newdata) && length(summary$curves) > 0) "curves" else usual
}

report_view <- function(fit, newdata, expression, given) {
  scope <- new_scope(newdata, NULL, expression)
  list(
    problem = fit$problem,
    subjects = if (!is.null(newdata)) {
      table <- new_data_table(fit$variables, scope, environment_of(fit))
      with_columns(table, scope$data, fit$data_columns)
    },
    options = as_settings(list(given = given), "predict")
  )
}

draw_panel <- function(panel, crowded, ...) {
  # Labels read across, so a forest plot's names need more room than the usual margin.
  label_lines <- max(0, graphics::strwidth(panel$y$tick_labels, "inches")) / graphics::par("csi")
  margins <- if (crowded) c(3.5, 0, 2, 1) else graphics::par("mar")
  margins[2] <- max(margins[2], label_lines + 2.7)
  if (!identical(margins, graphics::par("mar"))) {
    old <- graphics::par(mar = margins)
    on.exit(graphics::par(old))
  }
  frame <- list(
    x = panel$x$limits, y = panel$y$limits, type = "n", axes = FALSE, xaxs = "i", yaxs = "i",
    log = paste(c("x", "y")[c(panel$x$log, panel$y$log)], collapse = ""), xlab = "", ylab = "",
    main = panel$title
  )
  given <- list(...)
  labels <- utils::modifyList(list(xlab = panel$x$label, ylab = panel$y$label), given)
  given[c("xlab", "ylab")] <- NULL
  do.call(graphics::plot.default, utils::modifyList(frame, given))
  graphics::title(xlab = labels$xlab, line = 2.3)
  graphics::title(ylab = labels$ylab, line = label_lines + 1.5)
  draw_axis(1, panel$x, is_own = is.null(given$xlim))
  draw_axis(2, panel$y, is_own = is.null(given$ylim))
  graphics::box(bty = "l")
  for (layer in panel$layers) draw_layer(layer)
  draw_legend(panel$layers)
}

draw_axis <- function(side, axis, is_own) {
  if (is_own && length(axis$ticks) > 0) {
    graphics::axis(side, axis$ticks, axis$tick_labels, las = 1)
  } else {
    graphics::axis(side, las = 1)
  }
}

draw_layer <- function(layer) {
  colour <- layer$colour
  faint <- function(opacity) grDevices::adjustcolor(colour, opacity)
  switch(layer$shape,
    line = graphics::lines(
      layer$x, layer$y, col = colour, lty = line_type(layer), lwd = layer$width
    ),
    band = draw_band(layer, faint(0.17)),
    points = {
      graphics::segments(layer$x0, layer$y0, layer$x1, layer$y1, col = colour)
      graphics::points(layer$x, layer$y, col = colour, pch = marker(layer))
    },
    bars = graphics::rect(layer$x0, layer$y0, layer$x1, layer$y1, col = faint(0.75), border = NA),
    horizontal = graphics::abline(h = layer$y, col = "grey40", lty = 2),
    vertical = graphics::abline(v = layer$x, col = "grey40", lty = 2)
  )
}

draw_band <- function(layer, colour) {
  is_gap <- is.na(layer$y0 + layer$y1)
  for (run in split(which(!is_gap), cumsum(is_gap)[!is_gap])) {
    x <- c(layer$x0[run], rev(layer$x1[run]))
    graphics::polygon(x, c(layer$y0[run], rev(layer$y1[run])), col = colour, border = NA)
  }
}

line_type <- function(layer) {
  layer$series %% 6 + 1
}

marker <- function(layer) {
  c(16, 15, 17, 18)[layer$series %% 4 + 1]
}

draw_legend <- function(layers) {
  layers <- Filter(function(layer) !is.null(layer$label), layers)
  # Where a line and its band share a label, the line is the key.
  layers <- layers[order(vapply(layers, `[[`, "", "shape") == "band")]
  key <- function(layer) {
    data.frame(
      label = layer$label,
      colour = layer$colour,
      lty = if (layer$shape == "line") line_type(layer) else 0,
      lwd = layer$width,
      pch = switch(layer$shape, line = NA, points = marker(layer), 15)
    )
  }
  keys <- do.call(rbind, lapply(layers, key))
  if (!is.null(keys)) {
    keys <- keys[!duplicated(keys$label), ]
    graphics::legend(
      "topright", legend = keys$label, col = keys$colour, lty = keys$lty, lwd = keys$lwd,
      pch = keys$pch, bty = "n", cex = 0.85
    )
  }
}
