// The layers of a Llama network on AVX2, with llama.cpp's arithmetic: 4-bit weights, 8-bit activations
// and a 16-bit cache. `network.py` compiles this and lays out the weights.
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { BLOCK = 32, LANES = 8, TILE = 8, HEAD = 64 };

// One block of 8 output columns. A byte holds inputs i and i + 16, and a lane holds four such bytes.
typedef struct { uint8_t nibbles[4][4 * LANES]; float scales[LANES]; } Weights;
// One block of one row. `bias` takes the nibbles' offset back out.
typedef struct { union { int8_t bytes[BLOCK]; int32_t quads[8]; }; float scale, bias; } Inputs;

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
static inline __attribute__((always_inline)) void multiply_tile(
    const Weights *weights, const Inputs *inputs, int blocks, int rows, float *out, long stride) {
    __m256 sums[TILE] = {0};
    for (int b = 0; b < blocks; b++, weights++, inputs += TILE) {
        __m256i dots[TILE] = {0};  // a block's products fit in 16 bits, so they are widened only once
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            __m256i both = _mm256_loadu_si256((const __m256i *)weights->nibbles[i % 4]);
            __m256i quad = (i < 4 ? both : _mm256_srli_epi16(both, 4)) & _mm256_set1_epi8(15);
#pragma GCC unroll 8
            for (int row = 0; row < rows; row++) {
                dots[row] = _mm256_add_epi16(dots[row], _mm256_maddubs_epi16(quad, _mm256_set1_epi32(inputs[row].quads[i])));
                asm volatile("" : "+x"(dots[row]));  // or gcc reorders them
            }
        }
        for (int i = 0; i < 3; i++) __builtin_prefetch((const char *)(weights + blocks) + 64 * i, 0, 2);
        __m256 scales = _mm256_loadu_ps(weights->scales);
#pragma GCC unroll 8
        for (int row = 0; row < rows; row++) {
            __m256 dot = _mm256_cvtepi32_ps(_mm256_madd_epi16(dots[row], _mm256_set1_epi16(1)));
            sums[row] += (dot * inputs[row].scale + inputs[row].bias) * scales;
        }
    }
    for (int row = 0; row < rows; row++, out += stride) _mm256_storeu_ps(out, _mm256_loadu_ps(out) + sums[row]);
}

// out += values @ weights, where a weight is its scale times (nibble - offset).
void multiply(const float *values, int rows, int width, const Weights *weights, int columns, float offset, float *out) {
    int blocks = width / BLOCK, whole = rows / TILE * TILE;
    Inputs *inputs = malloc(sizeof(Inputs) * blocks * (rows + TILE));
    for (int row = 0; row < rows; row++)
        for (int b = 0; b < blocks; b++)
            quantise(values + row * width + b * BLOCK, inputs + (row / TILE * blocks + b) * TILE + row % TILE, offset);
    for (long column = 0; column < columns; column += LANES, weights += blocks) {
        long row = 0;
        for (; row < whole; row += TILE)
            multiply_tile(weights, inputs + row * blocks, blocks, TILE, out + row * columns + column, columns);
        for (; row + 3 <= rows; row += 3)
            multiply_tile(weights, inputs + whole * blocks + row - whole, blocks, 3, out + row * columns + column, columns);
        for (; row < rows; row++)
            multiply_tile(weights, inputs + whole * blocks + row - whole, blocks, 1, out + row * columns + column, columns);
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

static inline __m256 widened(const uint16_t *halves, int part) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)halves + part));
}

// The sum of each of 8 vectors.
static inline __m256 sums_of(const __m256 *v) {
    __m256 first = _mm256_hadd_ps(_mm256_hadd_ps(v[0], v[1]), _mm256_hadd_ps(v[2], v[3]));
    __m256 last = _mm256_hadd_ps(_mm256_hadd_ps(v[4], v[5]), _mm256_hadd_ps(v[6], v[7]));
    return _mm256_permute2f128_ps(first, last, 0x20) + _mm256_permute2f128_ps(first, last, 0x31);
}

// `cache` points at this head's key in slot 0. Its value follows each key.
static void attend_head(const float *query, const uint16_t *cache, long stride, const int *slots, int length, float *out) {
    float scores[length + LANES], peak = -1e30, total = 0;
    for (int start = 0; start < length; start += LANES) {
        __m256 products[LANES];
        for (int t = 0; t < LANES; t++) {
            const uint16_t *key = cache + slots[start + t < length ? start + t : 0] * stride;
            __builtin_prefetch(key + HEAD), __builtin_prefetch(key + HEAD + HEAD / 2);
            products[t] = _mm256_setzero_ps();
            for (int i = 0; i < HEAD / LANES; i++) products[t] += widened(key, i) * _mm256_loadu_ps(query + i * LANES);
        }
        _mm256_storeu_ps(scores + start, sums_of(products) / sqrtf(HEAD));
    }
    for (int t = 0; t < length; t++) peak = fmaxf(peak, scores[t]);
    for (int t = 0; t < length; t++) total += scores[t] = expf(fmaxf(scores[t] - peak, -40));
    __m256 mixed[HEAD / LANES] = {0};
    for (int t = 0; t < length; t++)
        for (int i = 0; i < HEAD / LANES; i++) mixed[i] += widened(cache + slots[t] * stride + HEAD, i) * scores[t];
    for (int i = 0; i < HEAD / LANES; i++) _mm256_storeu_ps(out + i * LANES, mixed[i] / total);
}

// A row holds its queries, keys and values. Its context is `lengths[row]` slots from `starts[row]`, its own last.
void attend(const float *heads, int rows, int query_heads, int key_heads, uint16_t *cache,
            const int *slots, const int *starts, const int *lengths, float *out) {
    long width = (query_heads + 2 * key_heads) * HEAD, stride = 2 * key_heads * HEAD;
    for (int row = 0; row < rows; row++) {
        __m128i *own = (__m128i *)(cache + slots[starts[row] + lengths[row] - 1] * stride);
        for (int head = 0; head < key_heads; head++)
            for (int kind = 0; kind < 2; kind++) {
                const float *new = heads + row * width + (query_heads + kind * key_heads + head) * HEAD;
                for (int i = 0; i < HEAD; i += LANES) _mm_storeu_si128(own++, _mm256_cvtps_ph(_mm256_loadu_ps(new + i), 0));
            }
    }
    for (int row = 0; row < rows; row++)
        for (int head = 0; head < query_heads; head++)
            attend_head(heads + row * width + head * HEAD, cache + head * key_heads / query_heads * 2 * HEAD, stride,
                        slots + starts[row], lengths[row], out + (row * query_heads + head) * HEAD);
}
