/* The operations of ectl_backend on a GPU. */
#ifndef ECTL_CUDA_VECTORS_CUH
#define ECTL_CUDA_VECTORS_CUH

#include "cuda/gpu.cuh"

/* vectors.cu */
float *allocate_vectors(const ectl_machine *machine, size_t vectors, uint64_t dim);
void release_vectors(const ectl_machine *machine, float *vectors);
void copy_vector(const ectl_machine *machine, void *target, const void *source, size_t count);
void clear_vector(const ectl_machine *machine, float *values, size_t count);
void scale_vector(ectl_gpu *gpu, float *values, float factor, size_t count);
ectl_key peak_of_array(const ectl_machine *machine, const void *data, ectl_dtype dtype,
                       size_t count);

/* sum.cu */
ectl_status reserve_for_sums(ectl_gpu *gpu, const ectl_payload &largest, size_t payloads,
                             ectl_error *error);
ectl_status prepare_sum(const ectl_machine *machine, const ectl_message *messages,
                        size_t message_count, const ectl_output *arrays, size_t array_count,
                        ectl_error *error);
void add_vector(const ectl_machine *machine, const float *source, size_t count, float weight,
                float *target);
void add_payload(const ectl_machine *machine, const ectl_payload *payload, ectl_range range,
                 float weight, float *target);
void run_sum(const ectl_machine *machine, const ectl_sum *sum);

#endif
