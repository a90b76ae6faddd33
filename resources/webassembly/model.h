/* The model's interface for C and C++. model.cpp builds natively with g++ 12, clang 14 or later:
 *
 *     c++ -std=c++20 -O2 -fwrapv -fno-strict-aliasing -c model.cpp
 *     cc your_program.c model.o -lm
 *
 * Read weights.bin into model_weights() once; it must have been exported as float32. If the model is quantized, that
 * file is shorter, and model_dequantize() does this. Then, for each run, fill every input, call model_run(), and read
 * the outputs. All memory is static, so only one thread may do this at a time.
 * model.cpp lists the inputs and outputs at its end. Inner results that a run checks follow the model's own outputs.
 * This is for a model whose sizes were bound at export. With open sizes, network.mjs has to lay out the memory. */
#ifndef AXISCOPE_MODEL_H
#define AXISCOPE_MODEL_H

#ifdef __cplusplus
#define MODEL_API extern "C" __attribute__((visibility("default")))
#else
#define MODEL_API
#endif

typedef struct {
    /* `length` values of four bytes each, in row-major sequence. */
    void* values;
    int length;
    /* Whether they are int rather than float. */
    int is_integer;
} ModelArray;

MODEL_API const ModelArray* model_weights(void);
/* These two give null for an index past the last. Inputs and outputs may share memory: a run may overwrite the inputs,
 * and filling those may overwrite the outputs. */
MODEL_API const ModelArray* model_input(int index);
MODEL_API const ModelArray* model_output(int index);
/* Gives 0 if the outputs must not be used: an integer might have left 32 bits, an index was outside its table, or an
 * integer was divided by 0. Otherwise it gives 1. */
MODEL_API int model_run(void);

/* Fills model_weights() from the contents of a quantized model's weights.bin, which decode.mjs describes. Gives 0 for
 * a file that is not this model's, or was not exported as float32. */
static inline int model_dequantize(const void* file, long bytes)
{
    const ModelArray* weights = model_weights();
    const int *at = (const int*)file, *end = at + bytes / 4;
    while (end - at >= 5 && (at[0] == 0 || (at[0] == 3 && end - at >= 7))) {
        const long long inner = at[4], span = at[3] * inner, count = at[2] * span, lines = at[2] * inner;
        const int *steps = at + 7, *lowest = steps + (at[0] ? lines : 0),
                  *codes = lowest + (at[0] ? (lines + 1) / 2 : 0);
        const long long words = at[0] == 0 ? 5 + count : codes - at + (count * at[5] + 31) / 32;
        if (at[1] < 0 || count < 0 || at[1] + count > weights->length || words > end - at)
            return 0;
        for (long long i = 0; i < count; ++i) {
            const long long line = i / span * inner + i % inner;
            union {
                int integer;
                float real;
            } value = {at[0] == 0 ? at[5 + i] : steps[line]};
            if (at[0] != 0) {
                const int code = ((const unsigned char*)codes)[i * at[5] / 8] >> (i * at[5] % 8) & ((1 << at[5]) - 1);
                value.real *= (float)(((const short*)lowest)[line] + code);
                if (at[6])
                    value.integer = (int)value.real;
            }
            ((int*)weights->values)[at[1] + i] = value.integer;
        }
        at += words;
    }
    return at == end;
}

#endif
