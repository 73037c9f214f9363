/* What Jsonnet's own build would generate: the text of its library. */
#embed <stdlib/std.jsonnet> suffix(, 0)
