// The layers of a Llama network on AVX2 or AVX-512, with llama.cpp's arithmetic: 4-bit weights, 8-bit
// activations and a 16-bit cache. `network.py` compiles this and lays out the weights.
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16") for
#define NIBBLES 0x0f0f0f0f0f0f0f0f

enum { BLOCK = 32, COLUMNS = 32, TILE = 3, HEAD = 64, GROUP = 3 };

// One block of 32 output columns. Each column has four bytes in each of `bits` lines.
// With 4 bits, a byte holds inputs i and i + 16.
typedef struct { uint16_t scales[COLUMNS]; uint8_t lines[][4 * COLUMNS]; } Weights;
// One block of one row. `bias` takes the weights' offset back out.
typedef struct { union { int8_t bytes[BLOCK]; int32_t quads[8]; }; float scale, bias; } Inputs;

// A vector has LANES floats, and the registers hold a block's weights for VECTORS times that many columns.
#ifdef __AVX512VNNI__
enum { LANES = 16, VECTORS = 2 };
#define SIMD(name) _mm512_##name
#else
enum { LANES = 8, VECTORS = 1 };
#define SIMD(name) _mm256_##name
#endif
typedef long long Ints __attribute__((vector_size(4 * LANES), may_alias));
typedef long long Halves __attribute__((vector_size(2 * LANES), may_alias, aligned(2)));
typedef float Floats __attribute__((vector_size(4 * LANES), may_alias, aligned(4)));

// Adds to each lane the products of its four weights and four inputs.
#ifdef __AVX512VNNI__
INLINE Ints added(Ints sum, Ints weights, Ints quad, int bits) { return _mm512_dpbusd_epi32(sum, weights, quad); }
INLINE Floats total_of(Ints sum, int bits) { return _mm512_cvtepi32_ps(sum); }
#else
// With 4 bits, a block's products fit in 16 bits, so they are widened only once. With 8, not even two do.
INLINE Ints added(Ints sum, Ints weights, Ints quad, int bits) {
    if (bits == 4) return _mm256_add_epi16(sum, _mm256_maddubs_epi16(weights, quad));
    Ints low = _mm256_madd_epi16(_mm256_maddubs_epi16(weights & NIBBLES, quad), _mm256_set1_epi16(1));
    Ints high = _mm256_madd_epi16(_mm256_maddubs_epi16(weights >> 4 & NIBBLES, quad), _mm256_set1_epi16(16));
    return _mm256_add_epi32(sum, _mm256_add_epi32(low, high));
}
INLINE Floats total_of(Ints sum, int bits) {
    return _mm256_cvtepi32_ps(bits == 4 ? _mm256_madd_epi16(sum, _mm256_set1_epi16(1)) : sum);
}
#endif

INLINE Floats widened(const uint16_t *halves, int part) { return SIMD(cvtph_ps)(((const Halves *)halves)[part]); }

static void quantise(const float *restrict values, Inputs *restrict block, float offset) {
    float peak = 0;
    for (int i = 0; i < BLOCK; i++) peak = fmaxf(peak, fabsf(values[i]));
    float factor = peak > 0 ? 127 / peak : 0;
    int sum = 0;
    for (int i = 0; i < BLOCK; i++) sum += block->bytes[i] = (int)rintf(values[i] * factor);
    block->scale = peak / 127;
    block->bias = -offset * block->scale * sum;
}

// The rows advance together, since one row's chain of additions would leave the processor waiting.
INLINE void multiply_tile(Ints weights[][8], const Floats *scales, int bits, const Inputs *inputs, int rows, Floats *sums) {
    Ints dots[TILE][VECTORS] = {0};
    UNROLLED (int i = 0; i < 8; i++)
        UNROLLED (int row = 0; row < rows; row++)
            UNROLLED (int v = 0; v < VECTORS; v++) {
                dots[row][v] = added(dots[row][v], weights[v][i], SIMD(set1_epi32)(inputs[row].quads[i]), bits);
                asm volatile("" : "+v"(dots[row][v]));  // or gcc reorders them
            }
    UNROLLED (int row = 0; row < rows; row++)
        UNROLLED (int v = 0; v < VECTORS; v++)
            sums[row * COLUMNS / LANES + v] += (total_of(dots[row][v], bits) * inputs[row].scale + inputs[row].bias) * scales[v];
}

// The weights are unpacked once, and stay in registers while every row passes.
INLINE void multiply_block(const Weights *weights, int bits, const Inputs *inputs, int rows, Floats sums[][COLUMNS / LANES]) {
    for (int first = 0; first < COLUMNS / LANES; first += VECTORS) {
        Ints unpacked[VECTORS][8];
        Floats scales[VECTORS];
        UNROLLED (int v = 0; v < VECTORS; v++) {
            scales[v] = widened(weights->scales, first + v);
            UNROLLED (int i = 0; i < 8; i++)
                unpacked[v][i] = ((const Ints *)weights->lines[i % bits])[first + v] >> i / bits * 4 & (bits == 4 ? NIBBLES : -1);
        }
        long row = 0;
        for (; row + TILE <= rows; row += TILE) multiply_tile(unpacked, scales, bits, inputs + row, TILE, sums[row] + first);
        for (; row < rows; row++) multiply_tile(unpacked, scales, bits, inputs + row, 1, sums[row] + first);
    }
}

// out += values @ weights, where a weight is its scale times its distance from the middle of its range.
void multiply(const float *values, int rows, int width, const char *weights, int bits, int columns, float *out) {
    int blocks = width / BLOCK, size = sizeof(Weights) + bits * 4 * COLUMNS;
    Inputs *inputs = malloc(sizeof(Inputs) * blocks * rows);
    for (int row = 0; row < rows; row++)
        for (int b = 0; b < blocks; b++) quantise(values + row * width + b * BLOCK, inputs + b * rows + row, 1 << (bits - 1));
    for (long column = 0; column < columns; column += COLUMNS) {
        _Alignas(64) Floats sums[rows + 1][COLUMNS / LANES];
        memset(sums, 0, sizeof sums);
        for (int b = 0; b < blocks; b++, weights += size) {
            for (int i = 0; i < size; i += 64) __builtin_prefetch(weights + 4096 + i);
            if (bits == 4) multiply_block((const Weights *)weights, 4, inputs + b * rows, rows, sums);
            else multiply_block((const Weights *)weights, 8, inputs + b * rows, rows, sums);
        }
        for (long row = 0; row < rows; row++)
            for (int v = 0; v < COLUMNS / LANES; v++) ((Floats *)(out + row * columns + column))[v] += sums[row][v];
    }
    free(inputs);
}

void normalise(const float *values, int rows, int width, const float *weight, float epsilon, float *out) {
    for (int row = 0; row < rows; row++, values += width, out += width) {
        float squares = 0;
        for (int i = 0; i < width; i++) squares += values[i] * values[i];
        float factor = 1 / sqrtf(squares / width + epsilon);
        for (int i = 0; i < width; i++) out[i] = values[i] * factor * weight[i];
    }
}

// Each row holds the gate, and then what it lets through.
void gate(const float *values, int rows, int width, float *out) {
    for (int row = 0; row < rows; row++, values += 2 * width, out += width)
        for (int i = 0; i < width; i++) out[i] = values[i] / (1 + expf(fminf(-values[i], 60))) * values[width + i];
}

// The sum of each of LANES vectors, which are overwritten.
INLINE Floats sums_of(Floats *vectors) {
    int __attribute__((vector_size(4 * LANES))) even;
    UNROLLED (int i = 0; i < LANES; i++) even[i] = 2 * i;
    UNROLLED (int i = 0; i < LANES - 1; i++) {  // a queue: each pair's sums join it at the back
        Floats one = vectors[2 * i % LANES], other = vectors[(2 * i + 1) % LANES];
        vectors[i] = __builtin_shuffle(one, other, even) + __builtin_shuffle(one, other, even + 1);
    }
    return vectors[LANES - 2];
}

// For `group` query heads that share a key head. In that head's `cache`, a slot holds a key and then a value.
INLINE void attend_group(const Floats *queries, int group, const uint16_t *cache, const int *slots, int length, Floats *out) {
    enum { PARTS = HEAD / LANES, AHEAD = 16 };
    int padded = (length + 15) & -16;  // or the last few would each call `expf`
    _Alignas(64) float scores[group][padded];
    for (int start = 0; start < length; start += LANES) {
        Floats products[GROUP][LANES];
        for (int t = start; t < start + LANES; t++) {
            const uint16_t *key = cache + slots[t < length ? t : 0] * 2L * HEAD;
            const uint16_t *later = cache + slots[t + AHEAD < length ? t + AHEAD : 0] * 2L * HEAD;
            UNROLLED (int i = 0; i < 4; i++) __builtin_prefetch(later + i * HEAD / 2);
            UNROLLED (int q = 0; q < group; q++) {
                Floats sum = {0};
                UNROLLED (int i = 0; i < PARTS; i++) sum += widened(key, i) * queries[q * PARTS + i];
                products[q][t - start] = sum;
            }
        }
        for (int q = 0; q < group; q++) *(Floats *)(scores[q] + start) = sums_of(products[q]) / sqrtf(HEAD);
    }
    float totals[GROUP];
    for (int q = 0; q < group; q++) {
        float peak = -1e30, total = 0;
        for (int t = length; t < padded; t++) scores[q][t] = -1e30;
        for (int t = 0; t < padded; t++) peak = fmaxf(peak, scores[q][t]);
        for (int t = 0; t < padded; t++) total += scores[q][t] = expf(fmaxf(scores[q][t] - peak, -40));
        totals[q] = total;
    }
    Floats mixed[GROUP][PARTS] = {0};
    for (int t = 0; t < length; t++)
        UNROLLED (int i = 0; i < PARTS; i++) {
            Floats value = widened(cache + slots[t] * 2L * HEAD + HEAD, i);
            UNROLLED (int q = 0; q < group; q++) mixed[q][i] += value * scores[q][t];
        }
    UNROLLED (int q = 0; q < group; q++)
        UNROLLED (int i = 0; i < PARTS; i++) out[q * PARTS + i] = mixed[q][i] / totals[q];
}

// A row holds its queries, keys and values. Its context is `lengths[row]` slots from `starts[row]`, its own last.
// One key head serves all rows in turn, so that the slots which they share are fetched once.
void attend(const float *heads, int rows, int query_heads, int key_heads, uint16_t *cache, int slot_count,
            const int *slots, const int *starts, const int *lengths, float *out) {
    long width = (query_heads + 2 * key_heads) * HEAD, group = query_heads / key_heads;
    for (int head = 0; head < key_heads; head++, cache += slot_count * 2L * HEAD) {
        for (int row = 0; row < rows; row++) {
            Halves *own = (Halves *)(cache + slots[starts[row] + lengths[row] - 1] * 2L * HEAD);
            for (int kind = 0; kind < 2; kind++) {
                const float *new = heads + row * width + (query_heads + kind * key_heads + head) * HEAD;
                for (int i = 0; i < HEAD; i += LANES) *own++ = SIMD(cvtps_ph)(*(const Floats *)(new + i), 0);
            }
        }
        for (int row = 0; row < rows; row++) {
            const Floats *queries = (const Floats *)(heads + row * width + head * group * HEAD);
            Floats *mixed = (Floats *)(out + (row * query_heads + head * group) * HEAD);
            if (group == GROUP) attend_group(queries, GROUP, cache, slots + starts[row], lengths[row], mixed);
            else for (int q = 0; q < group; q++)
                attend_group(queries + q * HEAD / LANES, 1, cache, slots + starts[row], lengths[row], mixed + q * HEAD / LANES);
        }
    }
}

// The `most` likeliest tokens, best first. Of equals, the lower comes first.
void likeliest(const float *logits, int count, int most, int *tokens, float *logprobs) {
    float floor = -3e38, total = 0;
    for (int token = 0, found = 0; token < count; token++) {
        if (logits[token] <= floor) continue;
        int place = found < most ? found++ : most - 1;
        for (; place && logits[tokens[place - 1]] < logits[token]; place--) tokens[place] = tokens[place - 1];
        tokens[place] = token;
        if (found == most) floor = logits[tokens[most - 1]];
    }
    float peak = logits[tokens[0]];
    for (int token = 0; token < count; token++) total += expf(fmaxf(logits[token] - peak, -40));
    for (int i = 0; i < most; i++) logprobs[i] = logits[tokens[i]] - peak - logf(total);
}
