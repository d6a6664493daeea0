/* Retargets a file's first clip onto a character, whole and pose by pose: example CLIP CHARACTER. Also valid C++. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "rigshift.h"

static void require(bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "error: %s\n", rigshift_last_error());
        exit(1);
    }
}

/* The largest difference between two poses, in any coordinate. A quaternion and its negative are one rotation. */
static float difference(const RigshiftTransform *a, const RigshiftTransform *b, size_t joints) {
    float most = 0;
    for (size_t j = 0; j < joints; j++) {
        float dot = 0;
        for (int i = 0; i < 4; i++) dot += a[j].rotation[i] * b[j].rotation[i];
        for (int i = 0; i < 4; i++) most = fmaxf(most, fabsf(a[j].rotation[i] - copysignf(1, dot) * b[j].rotation[i]));
        for (int i = 0; i < 3; i++) most = fmaxf(most, fabsf(a[j].translation[i] - b[j].translation[i]));
    }
    return most;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: example CLIP CHARACTER\n");
        return 2;
    }
    RigshiftAsset *source = rigshift_load(argv[1]);
    require(source != NULL);
    RigshiftAsset *target = rigshift_load(argv[2]);
    require(target != NULL);
    RigshiftPlan *plan = rigshift_plan(source, target, NULL);
    require(plan != NULL);
    puts(rigshift_plan_text(plan));

    const RigshiftClip *baked = rigshift_bake(plan, 0);
    require(baked != NULL);
    printf("%s: %zu frames of %zu joints under `%s`, at %g a second\n", rigshift_clip_name(source, 0),
           baked->frame_count, baked->joint_count, rigshift_joints(target)[0].name, baked->rate);

    size_t from = rigshift_joint_count(source), to = rigshift_joint_count(target);
    RigshiftTransform *pose = (RigshiftTransform *)malloc(from * sizeof *pose);
    RigshiftTransform *result = (RigshiftTransform *)malloc(to * sizeof *result);
    float most = 0;
    for (size_t frame = 0; frame < baked->frame_count; frame++) {
        require(rigshift_sample(source, 0, (double)frame / baked->rate, pose, from));
        require(rigshift_apply(plan, pose, from, result, to));
        most = fmaxf(most, difference(result, &baked->poses[frame * to], to));
    }
    /* They differ by more than rounding only where the bake dropped a calibration frame. */
    printf("apply and bake %s\n", most < 1e-3f ? "agree" : "differ");

    free(pose);
    free(result);
    rigshift_free_clip(baked);
    rigshift_free_plan(plan);
    rigshift_free_asset(source);
    rigshift_free_asset(target);
    return 0;
}
