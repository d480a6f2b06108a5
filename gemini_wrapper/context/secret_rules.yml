# Rules added to the scanner's own. `secret_spans.py` then judges each match by the last part of its rule's id:
# `random` values must look random, and a `password` must have a letter and a digit.
rules:
  - name: Secret assigned to a name
    id: gemini_wrapper.quoted.random
    pattern: |
      (?x)
      (?i: key | secret | token | passw(?:or)?d | passphrase | pwd | pass | credential | auth ) [sS]?
      (?: [_.-][A-Za-z0-9]{1,12} | [A-Z][a-z]{1,10} | [0-9] ){0,3}
      (?: [\\"'\])]{0,3} (?: \s{0,4} : \s{0,4} [A-Za-z&]{1,10} )? \s{0,12}
          (?: := | => | [:=,] | \|\| | \?\? | \sor\s | \svalue[:=] ) \s{0,4} [(\[]? \s{0,16}
        | [\ (]{1,16} )
      [bru\\]? ["'`]
      ([^\s"'`\\]{8,512})
      \\? ["'`]
    min_entropy: 2.5
    confidence: medium
    examples: ['api_key = "q8Zr2LmXv91TbKw4"']

  - name: Secret assigned to a name
    id: gemini_wrapper.bare.random
    pattern: |
      (?xm)
      (?: (?i: key | secret | token | passw(?:or)?d | passphrase | pwd | pass | credential | auth )
          (?: [_.-][A-Za-z0-9]{1,12} ){0,3} (?: [\ \t]{0,8} [:=>] | \s{1,16} value: )
        | ENV [\ ] [A-Z_]{0,30} (?: KEY | SECRET | TOKEN | PASSWORD ) [A-Z_]{0,20} [\ ] )
      [\ \t]{0,8}
      ([A-Za-z0-9+/_~!@%^*-][A-Za-z0-9+/_.~!@%^*$\#=-]{7,511})
      (?:[\s;&"'<]|$)
    min_entropy: 2.5
    confidence: medium
    examples: ['api_key: q8Zr2LmXv91TbKw4']

  - name: Password assigned to a name
    id: gemini_wrapper.quoted.password
    pattern: |
      (?xi)
      (?: passw(?:or)?d | passphrase | pwd | [_.-]pass | identified[\ ]by )
      (?: [_.-]? (?: prod(?:uction)? | staging | dev | test | local | live | old | new | admin | root ) )?
      (?: [\\"'\])]{0,3} (?: \s{0,4} : \s{0,4} [a-z&]{1,10} )? \s{0,12}
          (?: := | => | [:=,] | \|\| | \?\? | \sor\s | \svalue[:=] ) \s{0,16}
        | [\ (] )
      \\? ["']
      ([^\s"'\\]{6,128})
      \\? ["']
    min_entropy: 2.0
    confidence: medium
    examples: ['password = "Summer2024!"']

  # For YAML, XML, INI and the shell. In code, such a value that ends in `,`, `;` or `)` is a variable or a type.
  - name: Password assigned to a name
    id: gemini_wrapper.bare.password
    pattern: |
      (?xim)
      (?: (?: passw(?:or)?d | passphrase | pwd | _pass )
          (?: > | :[\ \t]{1,8} | [\ \t]{1,16}=[\ \t]{1,8} | \s{1,16} value:[\ ] )
        | (?: ENV[\ ][a-z_]{0,30} | -- ) password [\ ] )
      ([a-z0-9!@%^*-][a-z0-9!@%^*$\#?+.-]{7,127})
      (?: [\ \t]* $ | [\ \t]+ [\#\\-] | </ | ["'] )
    min_entropy: 2.0
    confidence: medium
    examples: ['password: Summer2024!']

  # For connection strings, queries and command lines.
  - name: Password assigned to a name
    id: gemini_wrapper.joined.password
    pattern: |
      (?xim)
      (?: passw(?:or)?d | passphrase | pwd | _pass ) =
      ([a-z0-9!@%^*-][a-z0-9!@%^*$\#?+.-]{7,127})
      (?: $ | [\s;&"'] | </ )
    min_entropy: 2.0
    confidence: medium
    examples: ['Server=db;Password=Summer2024!;']

  - name: Authorization header
    id: gemini_wrapper.header.random
    pattern: |
      (?x)
      \b (?:Bearer|Basic|Token) [\ ] ([A-Za-z0-9+/_.~=-]{16,1000})
    min_entropy: 2.5
    confidence: medium
    examples: ['Authorization: Bearer q8Zr2LmXv91TbKw4']

  - name: Password in a URL
    id: gemini_wrapper.url
    pattern: |
      (?xi)
      [a-z0-9] :// [^\s:/@"'`]{0,128} : ([^\s/"'`]{1,256}) @ [a-z0-9\[$%{]
    min_entropy: 0.0
    confidence: medium
    examples: ['mssql://app:hunter2@db/main']
