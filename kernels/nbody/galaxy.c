#include "nbody/galaxy.h"

#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PHILOX_ROUNDS = 10,
    PICTURE_EDGE = 1024,
    COLOURS = 8,
};
static const double PICTURE_RADIUS = 1.5;

/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC11), with a key of zero. */
static void philox(uint64_t counter, double fractions[4])
{
    uint32_t words[4] = {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0};
    uint32_t key[2] = {0, 0};
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        const uint64_t low = UINT64_C(0xd2511f53) * words[0];
        const uint64_t high = UINT64_C(0xcd9e8d57) * words[2];
        words[0] = (uint32_t)(high >> 32) ^ words[1] ^ key[0];
        words[1] = (uint32_t)high;
        words[2] = (uint32_t)(low >> 32) ^ words[3] ^ key[1];
        words[3] = (uint32_t)low;
        key[0] += 0x9e3779b9;
        key[1] += 0xbb67ae85;
    }
    for (int index = 0; index < 4; index++)
        fractions[index] = words[index] * 0x1p-32;
}

/* The angle grows with the index, so each rank starts with a slice, which the turning winds up. */
void galaxy_body(int64_t index, int64_t total, struct quad *position, struct quad *velocity)
{
    double random[4];
    philox((uint64_t)index, random);
    const double angle = 2 * M_PI * ((double)index + random[0]) / (double)total;
    const double radius = random[1];
    const double speed = radius / sqrt(radius * radius + SOFTENING_SQUARED);
    *position =
        (struct quad){(float)(radius * cos(angle)), (float)(radius * sin(angle)),
                      (float)(0.1 * (random[2] - 0.5)), (float)((0.5 + random[3]) / (double)total)};
    *velocity = (struct quad){(float)(-speed * sin(angle)), (float)(speed * cos(angle)), 0, 0};
}

bool galaxy_draw(const struct run *run, const struct quad *bodies, int64_t count)
{
    /* Black, then colours that stay apart for readers with any common colour blindness. */
    static const unsigned char PALETTE[1 + COLOURS][3] = {
        {0, 0, 0},     {230, 159, 0}, {86, 180, 233},  {0, 158, 115},  {240, 228, 66},
        {0, 114, 178}, {213, 94, 0},  {204, 121, 167}, {255, 255, 255}};
    unsigned char *pixels = job_allocate((size_t)PICTURE_EDGE * PICTURE_EDGE, 1);
    for (int64_t index = 0; index < count; index++) {
        const double column = (1 + bodies[index].x / PICTURE_RADIUS) * PICTURE_EDGE / 2;
        const double row = (1 - bodies[index].y / PICTURE_RADIUS) * PICTURE_EDGE / 2;
        if (column >= 0 && column < PICTURE_EDGE && row >= 0 && row < PICTURE_EDGE)
            pixels[(int)row * PICTURE_EDGE + (int)column] =
                (unsigned char)(1 + run->job->rank % COLOURS);
    }
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, pixels, PICTURE_EDGE * PICTURE_EDGE, MPI_UNSIGNED_CHAR,
                            MPI_MAX, MPI_COMM_WORLD));

    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = PICTURE_EDGE,
                       .height = PICTURE_EDGE,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = 1 + COLOURS};
    char message[MESSAGE_SIZE] = "";
    if (run->job->rank == 0 &&
        !png_image_write_to_file(&image, run->picture, 0, pixels, 0, PALETTE))
        snprintf(message, sizeof message, "cannot write the picture %s: %s", run->picture,
                 image.message);
    free(pixels);
    return !job_report_once(run->job, message);
}
