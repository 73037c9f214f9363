/* Parses a generated document with attributes, entities and namespaces, in pieces of several sizes. */
#include "expat.h"
#include "text.h"

static char document[1 << 20], *end = document;
static unsigned sum;

static void element(int depth) {
    const char *name = word();
    end += sprintf(end, "<%s id='%u' n:kind=\"%s &amp; more\">", name, next(9999), word());
    for (int count = next(12); count > 0 && end < document + sizeof document - 4096; count--) {
        unsigned kind = next(10);
        if (kind < 3 && depth < 8)
            element(depth + 1);
        else
            end += sprintf(end, kind == 3 ? "<!-- %s -->" : kind == 4 ? "&e;&#x41;%s\n" : "%s ", word());
    }
    end += sprintf(end, "</%s>", name);
}

static void on_start(void *data, const char *name, const char **attributes) {
    for (sum += name[0]; *attributes; attributes++) sum = mix(sum, *attributes, 1);
}

static void on_text(void *data, const char *text, int length) { sum = sum * 3 + length; }

int main(void) {
    end += sprintf(end, "<!DOCTYPE r [<!ENTITY e 'entity'>]><r xmlns:n='urn:n'>");
    while (end < document + sizeof document - 8192) element(0);
    end += sprintf(end, "</r>");
    for (long piece = 256; piece <= 65536; piece *= 4) {
        XML_Parser parser = XML_ParserCreateNS(NULL, ' ');
        XML_SetHashSalt(parser, 1);
        XML_SetStartElementHandler(parser, on_start);
        XML_SetCharacterDataHandler(parser, on_text);
        for (char *at = document; at < end; at += piece)
            if (!XML_Parse(parser, at, end - at < piece ? end - at : piece, at + piece >= end)) return 1;
        printf("pieces of %ld: %08x\n", piece, sum);
        XML_ParserFree(parser);
    }
}
