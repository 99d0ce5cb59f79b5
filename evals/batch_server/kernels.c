// The layers of a Llama network on AVX-512, with llama.cpp's arithmetic: 4-bit weights, 8-bit activations
// and a 16-bit cache. `network.py` compiles this and lays out the weights.
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { BLOCK = 32, LANES = 16, TILE = 8, HEAD = 64 };

// One block of 16 output columns. A byte holds inputs i and i + 16, and a lane holds four such bytes.
typedef struct { uint8_t nibbles[4][64]; float scales[LANES]; } Weights;
// One block of one row. `bias` takes the nibbles' offset back out.
typedef struct { int32_t quads[8]; float scale, bias; } Inputs;

static void quantise(const float *values, Inputs *block, float offset) {
    __m512 low = _mm512_loadu_ps(values), high = _mm512_loadu_ps(values + LANES);
    float peak = _mm512_reduce_max_ps(_mm512_max_ps(_mm512_abs_ps(low), _mm512_abs_ps(high)));
    float factor = peak > 0 ? 127 / peak : 0;
    __m512i first = _mm512_cvtps_epi32(low * factor), second = _mm512_cvtps_epi32(high * factor);
    _mm_storeu_si128((__m128i *)block->quads, _mm512_cvtepi32_epi8(first));
    _mm_storeu_si128((__m128i *)block->quads + 1, _mm512_cvtepi32_epi8(second));
    block->scale = peak / 127;
    block->bias = -offset * block->scale * _mm512_reduce_add_epi32(_mm512_add_epi32(first, second));
}

static inline __m512i dot(const __m512i *weights, const int32_t *inputs) {
    __m512i sum = _mm512_setzero_si512();
#ifdef __AVX512VNNI__
    for (int i = 0; i < 8; i++) sum = _mm512_dpbusd_epi32(sum, weights[i], _mm512_set1_epi32(inputs[i]));
    return sum;
#else  // a block's products fit in 16 bits, so they are widened only once
    for (int i = 0; i < 8; i++) sum = _mm512_add_epi16(sum, _mm512_maddubs_epi16(weights[i], _mm512_set1_epi32(inputs[i])));
    return _mm512_madd_epi16(sum, _mm512_set1_epi16(1));
#endif
}

static inline __attribute__((always_inline)) void multiply_tile(
    const Weights *weights, const Inputs *inputs, int blocks, int rows, float *out, long stride) {
    const __m512i mask = _mm512_set1_epi8(15);
    __m512 sums[TILE] = {0};
    for (int b = 0; b < blocks; b++, weights++, inputs += TILE) {
        __m512i quads[8];
        for (int i = 0; i < 4; i++) {
            __m512i both = _mm512_loadu_si512(weights->nibbles[i]);
            quads[i] = both & mask;
            quads[i + 4] = _mm512_srli_epi16(both, 4) & mask;
        }
        for (int i = 0; i < 5; i++) __builtin_prefetch((const char *)(weights + blocks) + 64 * i, 0, 2);
        __m512 scales = _mm512_loadu_ps(weights->scales);
#pragma GCC unroll 8
        for (int row = 0; row < rows; row++)
            sums[row] += (_mm512_cvtepi32_ps(dot(quads, inputs[row].quads)) * inputs[row].scale + inputs[row].bias) * scales;
    }
    for (int row = 0; row < rows; row++, out += stride) _mm512_storeu_ps(out, _mm512_loadu_ps(out) + sums[row]);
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

static inline __m512 widened(const uint16_t *halves, int part) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)halves + part));
}

// The sum of each of 16 vectors, by adding the even lanes of a pair to its odd lanes, four times over.
static inline __m512 sums_of(__m512 *vectors) {
    const __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i odd = even | _mm512_set1_epi32(1);
    for (int count = LANES / 2; count; count /= 2)
        for (int i = 0; i < count; i++)
            vectors[i] = _mm512_permutex2var_ps(vectors[2 * i], even, vectors[2 * i + 1])
                + _mm512_permutex2var_ps(vectors[2 * i], odd, vectors[2 * i + 1]);
    return vectors[0];
}

// `cache` points at this head's key in slot 0. Its value follows each key.
static void attend_head(const float *query, const uint16_t *cache, long stride, const int *slots, int length, float *out) {
    float scores[length + LANES], peak = -1e30, total = 0;
    for (int start = 0; start < length; start += LANES) {
        __m512 products[LANES];
        for (int t = 0; t < LANES; t++) {
            const uint16_t *key = cache + slots[start + t < length ? start + t : 0] * stride;
            __builtin_prefetch(key + HEAD), __builtin_prefetch(key + HEAD + HEAD / 2);
            products[t] = _mm512_setzero_ps();
            for (int i = 0; i < HEAD / LANES; i++) products[t] += widened(key, i) * _mm512_loadu_ps(query + i * LANES);
        }
        _mm512_storeu_ps(scores + start, sums_of(products) / sqrtf(HEAD));
    }
    for (int t = 0; t < length; t++) peak = fmaxf(peak, scores[t]);
    for (int t = 0; t < length; t++) total += scores[t] = expf(fmaxf(scores[t] - peak, -40));
    __m512 mixed[HEAD / LANES] = {0};
    for (int t = 0; t < length; t++)
        for (int i = 0; i < HEAD / LANES; i++) mixed[i] += widened(cache + slots[t] * stride + HEAD, i) * scores[t];
    for (int i = 0; i < HEAD / LANES; i++) _mm512_storeu_ps(out + i * LANES, mixed[i] / total);
}

// A row holds its queries, keys and values. Its context is `lengths[row]` slots from `starts[row]`, its own last.
void attend(const float *heads, int rows, int query_heads, int key_heads, uint16_t *cache,
            const int *slots, const int *starts, const int *lengths, float *out) {
    long width = (query_heads + 2 * key_heads) * HEAD, stride = 2 * key_heads * HEAD;
    for (int row = 0; row < rows; row++) {
        __m256i *own = (__m256i *)(cache + slots[starts[row] + lengths[row] - 1] * stride);
        for (int head = 0; head < key_heads; head++)
            for (int kind = 0; kind < 2; kind++) {
                const float *new = heads + row * width + (query_heads + kind * key_heads + head) * HEAD;
                for (int i = 0; i < HEAD; i += LANES) _mm256_storeu_si256(own++, _mm512_cvtps_ph(_mm512_loadu_ps(new + i), 0));
            }
    }
    for (int row = 0; row < rows; row++)
        for (int head = 0; head < query_heads; head++)
            attend_head(heads + row * width + head * HEAD, cache + head * key_heads / query_heads * 2 * HEAD, stride,
                        slots + starts[row], lengths[row], out + (row * query_heads + head) * HEAD);
}
