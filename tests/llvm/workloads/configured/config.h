/* What TinyCC's own build would generate. */
#define TCC_VERSION "0.9.27"
#define TCC_TARGET_ARM64
#define CONFIG_TCC_STATIC
