// The Box-Cox hazard under lambda ~ Gamma(1, 0.1) and beta ~ N(0, 10^2), positive for every row in
// every interval. Whatever can be summed over rows beforehand is.
data {
  int rows;
  int covariates;
  int intervals;
  int events;
  real gamma;
  matrix[rows, covariates] x;
  matrix[rows, intervals] at_risk;
  array[events] int row_of_event;
  array[events] int interval_of_event;
}
transformed data {
  matrix[events, covariates] event_x = x[row_of_event];
  row_vector[covariates] event_total = ones_row_vector(events) * event_x;
  row_vector[intervals] counts = zeros_row_vector(intervals);
  for (k in interval_of_event) counts[k] += 1;
  row_vector[intervals] time = ones_row_vector(rows) * at_risk;
  matrix[intervals, covariates] time_x = at_risk' * x;
  matrix[covariates, covariates] time_xx
    = crossprod(diag_pre_multiply(sqrt(at_risk * ones_vector(intervals)), x));
}
parameters {
  vector[covariates] beta;
  vector[intervals] free;
}
transformed parameters {
  // lambda^gamma is exp(free) above the least value that the constraint allows.
  vector[intervals] lambda
    = gamma == 0 ? exp(free) : pow(exp(free) + fdim(0, gamma * min(x * beta)), inv(gamma));
}
model {
  target += sum(free) - 0.1 * sum(lambda) - 0.005 * dot_self(beta);
  if (gamma == 0) {
    target += counts * free + event_total * beta - dot_product(exp(x * beta), at_risk * lambda);
  } else {
    vector[intervals] base = pow(lambda, gamma);
    vector[covariates] slope = gamma * beta;
    target += (1 - gamma) * sum(log(lambda));
    target += inv(gamma) * sum(log(base[interval_of_event] + event_x * slope));
    if (gamma == 0.5) {
      target += -time * lambda - 2 * dot_product(base, time_x * slope) - quad_form(time_xx, slope);
    } else {
      vector[rows] shift = x * slope;
      for (k in 1:intervals) {
        target += -dot_product(col(at_risk, k), pow(shift + base[k], inv(gamma)));
      }
    }
  }
}
