/* Asks Graphviz's dot for ranks and orders, in this process. Nodes are numbered from 0. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct dot;

bool dot_is_installed(GError **err);

struct dot *dot_new(int n_nodes);
int dot_add_node(struct dot *dot);
/* The head's rank is at least `length` past the tail's, and each further one costs `weight`. */
void dot_add_edge(struct dot *dot, int tail, int head, int length, int weight);

/* Each of these frees `dot`, and gives a number for each node. Free the array. */
int *dot_ranks(struct dot *dot);
/* Places within ranks, with few crossings. An edge within a rank has its tail on the left. */
int *dot_orders(struct dot *dot);
