#pragma once

// Each of these prints a table as CSV.

void replace_exponentials();
void compare_with_tree();
void spend_slope_budget();
void unroll_turing_machine();
