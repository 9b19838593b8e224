/* Prints the 3 outputs and the Jacobian of a model with 12 inputs. Usage: c_jacobian MODEL X1 ... X12 */
#include <stdio.h>
#include <stdlib.h>

#include <tapegrad/tapegrad.h>

int main(int argc, char** argv) {
  if (argc != 14) return 2;
  double x[12], y[3], jacobian[3][12];
  for (int j = 0; j < 12; ++j) x[j] = atof(argv[2 + j]);

  tapegrad_model* model;
  if (tapegrad_load(argv[1], NULL, &model) || tapegrad_jacobian_f64(model, 1, x, 12, y, 3, *jacobian, 36)) {
    fprintf(stderr, "%s\n", tapegrad_last_error());
    return 1;
  }
  for (int i = 0; i < 3; ++i) printf("%.9g\n", y[i]);
  for (int i = 0; i < 36; ++i) printf("%.9g\n", jacobian[i / 12][i % 12]);

  /* A failure inside the library must come back as a status, in a program that has no C++ of its own. */
  const tapegrad_status status = tapegrad_value_f64(model, x, 11, y, 3);
  tapegrad_free(model);
  return status == TAPEGRAD_ERROR_LENGTH ? 0 : 1;
}
