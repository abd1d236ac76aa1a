// Proportional hazards with a normal effect for each group, under lambda ~ Gamma(1, 0.1),
// beta ~ N(0, 10^2) and sigma ~ Exponential(1).
data {
  int rows;
  int covariates;
  int intervals;
  int events;
  int groups;
  int is_centred;
  matrix[rows, covariates] x;
  matrix[rows, intervals] at_risk;
  array[rows] int group;
  array[events] int row_of_event;
  array[events] int interval_of_event;
}
transformed data {
  row_vector[covariates] event_total = ones_row_vector(events) * x[row_of_event];
  row_vector[intervals] counts = zeros_row_vector(intervals);
  for (k in interval_of_event) counts[k] += 1;
  row_vector[groups] group_counts = zeros_row_vector(groups);
  for (g in group[row_of_event]) group_counts[g] += 1;
}
parameters {
  vector[covariates] beta;
  vector<lower=0>[intervals] lambda;
  real<lower=0> sigma;
  vector[groups] free;
}
model {
  vector[groups] effect = is_centred ? free : sigma * free;
  free ~ normal(0, is_centred ? sigma : 1);
  target += -sigma - 0.1 * sum(lambda) - 0.005 * dot_self(beta);
  target += counts * log(lambda) + event_total * beta + group_counts * effect;
  target += -dot_product(exp(x * beta + effect[group]), at_risk * lambda);
}
