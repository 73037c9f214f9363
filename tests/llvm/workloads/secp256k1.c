/* Makes keys, signs and verifies, each round feeding the next. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "secp256k1_preallocated.h"

#define API(name) rustsecp256k1_v0_14_##name

int main(void) {
    void *memory = malloc(API(context_preallocated_size)(SECP256K1_CONTEXT_NONE));
    API(context) *context = API(context_preallocated_create)(memory, SECP256K1_CONTEXT_NONE);
    unsigned char secret[32] = {1, 2, 3}, message[32] = {4, 5, 6}, compact[64];
    for (int round = 0; round < 150; round++) {
        API(pubkey) key;
        API(ecdsa_signature) signature;
        if (!API(ec_pubkey_create)(context, &key, secret)) return 1;
        if (!API(ecdsa_sign)(context, &signature, message, secret, NULL, NULL)) return 2;
        if (!API(ecdsa_verify)(context, &signature, message, &key)) return 3;
        API(ecdsa_signature_serialize_compact)(context, compact, &signature);
        memcpy(message, compact, 32);
        memcpy(secret, compact + 32, 32);
    }
    for (int i = 0; i < 64; i++) printf("%02x", compact[i]);
    puts("");
    return 0;
}
