/* An outline as folds that open and close one by one. */
#pragma once

#include "views/drawing/fold.h"

struct folds;

/* Opens what was open in `before`, which may be NULL. The outline must outlive the folds. */
struct folds *folds_new(const struct outline *outline, const struct folds *before);
void folds_free(struct folds *folds);

/* After outline_set_marks. */
void folds_follow_marks(struct folds *folds);

/* What shows now, in order. Free the array. */
GArray *folds_pieces(const struct folds *folds);

/* These take a node's part, and are false if nothing changes. */

/* Opens the fold that hides it. */
bool folds_open(struct folds *folds, const struct part *leaf);
/* Closes the innermost open fold around it. */
bool folds_close(struct folds *folds, const struct part *leaf);
/* Closes the fold that was opened longest ago, but none around `spared`, which may be NULL. */
bool folds_close_oldest(struct folds *folds, const struct part *spared);
