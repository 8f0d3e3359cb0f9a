/* What Stable Diffusion's UNet and VAE share. */
#pragma once

#include "tensor/context.h"
#include "tensor/parameters.h"

/* Images of one size, stacked along the first axis: [count * rows, columns, C]. */
typedef struct {
    Tensor x;
    int count;
} Images;

typedef struct {
    GroupNorm norm1, norm2;
    Linear conv1, conv2;
    Linear time, shortcut; /* without outputs where there is none */
} Resnet;

/* Each takes its groups and epsilon from `like`. */
GroupNorm resnet_load_norm(Parameters *p, const char *name, GroupNorm like);
Resnet resnet_load(Parameters *p, GroupNorm like);

Images resnet_run(Context *c, const Resnet *resnet, Images in, Tensor time);
Images resnet_convolve(Context *c, const Linear *conv, Images in);
Images resnet_halve(Context *c, const Linear *conv, Images in);  /* a convolution with a stride of 2 */
Images resnet_double(Context *c, const Linear *conv, Images in); /* repeats each pixel, then convolves */

/* To and from [count, pixels, C]. */
Tensor resnet_as_rows(Tensor x, int count);
Tensor resnet_as_images(Tensor rows, Images like);
