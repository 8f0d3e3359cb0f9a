#include "formats/fasta.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/kinds.h"
#include "protein/residues.h"

enum {
    LONGEST_HEADER = 1 << 16,   /* NCBI's merged titles run longer; the rest is dropped */
    LONGEST_SEQUENCE = 1 << 16, /* twice titin. Longer than can be folded, so that --range can take a part */
    SHORTEST_NUCLEIC = 12,
    SHORTEST_SPELLED = 12,
};

/* Ambiguous and rare residues, and the standard ones that stand in for them. */
static const char RARE[] = "BZJUO", STAND_IN[] = "DELCK";

typedef struct {
    long line, column;
} Place;

typedef struct {
    char *letters;
    long length;
    Place at, stop, end; /* now; of a '*'; of a "//" */
    Place number;        /* of digits that may yet prove to be a position number */
    bool after_letter;
    bool faulty;
    Error fault;
} Body;

static void fault(Body *body, Place place, const char *cause) {
    if (!body->faulty)
        error_set(&body->fault, "line %ld, column %ld: %s", place.line, place.column, cause);
    body->faulty = true;
}

static void stray(Body *body, int character) {
    char cause[96];
    if (character == '-' || character == '.')
        snprintf(cause, sizeof cause, "'%c' is an alignment gap; give the sequence without gaps", character);
    else if (character == ':' || character == '/')
        snprintf(cause, sizeof cause, "'%c' joins chains, and complexes are not supported", character);
    else if (character == '>')
        snprintf(cause, sizeof cause, "'>' inside a sequence; a header must start its own line");
    else
        snprintf(cause, sizeof cause,
                 isgraph(character) ? "'%c' is not an amino acid" : "the byte 0x%02x is not an amino acid",
                 character);
    fault(body, body->at, cause);
}

static void take(Body *body, int character) {
    static const char DIGIT[] = "a digit inside the sequence";
    bool letter = isalpha(character);
    if (letter) {
        if (body->stop.line)
            fault(body, body->stop, "'*' (a stop) inside the sequence");
        if (body->end.line)
            fault(body, body->end, "'//' ends a sequence, and the next needs a '>' header");
        if (body->number.column > 1) /* a number may touch the letters only at the very start of a line */
            fault(body, body->number, DIGIT);
        if (body->length < LONGEST_SEQUENCE)
            body->letters[body->length] = (char)toupper(character);
        body->length++;
    } else if (isdigit(character)) {
        if (body->after_letter)
            fault(body, body->at, DIGIT);
    } else if (character == '*') {
        body->stop = body->stop.line ? body->stop : body->at;
    } else if (!isspace(character)) {
        stray(body, character);
    }
    body->number = !isdigit(character) ? (Place){} : body->number.line ? body->number : body->at;
    body->after_letter = letter;
}

/* Whether the line that starts with this character is that word and no more. */
static bool line_is(Input *input, int character, const char *word) {
    const uint8_t *ahead;
    size_t rest = strlen(word) - 1, count = character == *word ? input_peek(input, rest + 1, &ahead) : 0;
    return count >= rest && memcmp(ahead, word + 1, rest) == 0 && (count == rest || isspace(ahead[rest]));
}

static bool starts_comment(Input *input, const Body *body, int character) {
    return character == ';' || character == '#' || (!body->length && line_is(input, character, "ORIGIN"));
}

/* Up to the next header or the end. GenBank puts a sequence between the lines "ORIGIN" and "//". */
static void read_body(FastaReader *reader, Body *body) {
    body->at = (Place){++reader->line, 0};
    bool blank = true, comment = false;
    for (int character; (character = input_character(reader->input)) != EOF;) {
        body->at.column++;
        if (blank && character == '>') {
            reader->at_header = true;
            return;
        }
        if (blank && line_is(reader->input, character, "//"))
            body->end = body->at, comment = true;
        comment = comment || (blank && starts_comment(reader->input, body, character));
        blank = blank && isspace(character);
        if (!comment)
            take(body, character);
        if (character == '\n') {
            body->at = (Place){++reader->line, 0};
            blank = true;
            comment = false;
        }
    }
    reader->ended = true;
}

bool fasta_take_header(Record *record, char *header) {
    size_t length = text_fit(header, LONGEST_HEADER);
    text_blank_controls(header);
    while (length && header[length - 1] == ' ')
        length--;
    header[length] = '\0';
    const char *id = header + strspn(header, " "), *rest = id + strcspn(id, " ");
    if (*id)
        record_set(record, "id", "%.*s", (int)(rest - id), id);
    record_set(record, "description", "%s", rest + strspn(rest, " "));
    json_t *text = json_string(header);
    bool valid = text != nullptr;
    json_decref(text);
    return valid;
}

static void read_header(FastaReader *reader, Record *record, Body *body) {
    char header[LONGEST_HEADER + 2];
    size_t length = 0;
    for (int character; (character = input_character(reader->input)) != EOF && character != '\n';)
        if (length <= LONGEST_HEADER)
            header[length++] = (char)(character ? character : ' ');
    header[length] = '\0';
    if (text_starts(header, "P1;")) /* its title line would pass for residues */
        fault(body, (Place){reader->line, 2}, "this is the PIR format; give the sequence as FASTA");
    if (!fasta_take_header(record, header))
        fault(body, (Place){reader->line, 1}, "the header is not UTF-8 text; save the file as UTF-8");
    reader->at_header = false;
}

/* Three or more of the four bases and nothing else, at a length where a protein would hardly be so. */
bool fasta_is_nucleic(const char *letters) {
    int bases =
        !!strchr(letters, 'A') + !!strchr(letters, 'C') + !!strchr(letters, 'G') + !!strpbrk(letters, "TU");
    return strlen(letters) >= SHORTEST_NUCLEIC && bases >= 3 && !letters[strspn(letters, "ACGTUN")];
}

char fasta_standard_letter(int letter) {
    const char *rare = strchr(RARE, toupper(letter));
    return rare ? STAND_IN[rare - RARE] : (char)toupper(letter);
}

/* "Met Lys Val Leu" is all letters too. */
static bool is_spelled_out(const char *letters) {
    const char *rest = letters;
    for (int kind = 0; kind < RESIDUE_KINDS; kind++)
        if (text_starts(rest, residue_type(kind)->name))
            rest += strlen(residue_type(kind)->name), kind = -1;
    return !*rest && rest - letters >= SHORTEST_SPELLED;
}

static bool finish(Body *body, long first_line, Error *error) {
    body->letters[MIN(body->length, LONGEST_SEQUENCE)] = '\0';
    if (body->faulty)
        return error_set(error, "%s", body->fault.message);
    if (body->length == 0)
        return error_set(error, "line %ld: the record has no sequence", first_line);
    if (fasta_is_nucleic(body->letters))
        return error_set(error, "line %ld: this is DNA or RNA; translate it to protein first", first_line);
    if (is_spelled_out(body->letters))
        return error_set(error, "line %ld: these are three-letter codes; give one letter a residue",
                         first_line);
    if (body->length > LONGEST_SEQUENCE)
        return error_set(error, "line %ld: the chain has %ld residues, and TDFold takes %d to %d", first_line,
                         body->length, SHORTEST_CHAIN, LONGEST_CHAIN);
    for (char *letter = body->letters; (letter = strpbrk(letter, RARE));)
        *letter = fasta_standard_letter(*letter);
    return true;
}

void fasta_name_after_file(const Input *input, long place, Record *record) {
    char *stem = input_stem(input);
    for (char *c = stem; *c; c++)
        if ((unsigned char)*c <= ' ')
            *c = '_';
    record_set(record, "id", place > 1 ? "%s_%ld" : "%s", stem, place);
    free(stem);
}

ReadResult fasta_read(FastaReader *reader, Record *record, Error *error) {
    if (reader->ended)
        return READ_END;
    if (!reader->line && !input_check_is_text(reader->input, "neither FASTA text nor a stream", error))
        return READ_ERROR;
    char letters[LONGEST_SEQUENCE + 1];
    Body body = {.letters = letters};
    long first_line = 1;
    if (!reader->line) /* what stands before the first header is a bare sequence */
        read_body(reader, &body);
    bool bare = body.length || body.faulty, headed = !bare && reader->at_header;
    if (headed) {
        first_line = reader->line;
        body = (Body){.letters = letters};
        read_header(reader, record, &body);
        read_body(reader, &body);
    } else if (reader->at_header) { /* a title, as likely as a sequence */
        body.faulty = false;
        fault(&body, (Place){1, 1}, "text stands above the first '>' header; give it one, or remove it");
    }
    bool readable = !(reader->ended && input_failed(reader->input, error)) &&
                    (bare || headed || input_found_empty(reader->input, error));
    reader->count++;
    if (!record_get(record, "id"))
        fasta_name_after_file(reader->input, reader->count, record);
    if (readable && finish(&body, first_line, error)) {
        kind_set(record, KIND_SEQUENCE);
        record_set(record, "sequence", "%s", body.letters);
        record_set(record, "description", "%s", record_get_or(record, "description", ""));
    } else if (readable) {
        error_prefix(error, "%s, record %ld", input_name(reader->input), reader->count);
        kind_make_error(record, error->message);
    }
    return readable ? READ_OK : READ_ERROR;
}
