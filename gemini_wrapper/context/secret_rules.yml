# Rules added to the scanner's own. `secrets.py` then judges each match by the last part of its rule's id.
rules:
  - name: Secret assigned to a name
    id: gemini_wrapper.quoted.random
    pattern: |
      (?xi)
      (?:key|secret|token|passw(?:or)?d|passphrase|pwd|pass|credentials?|auth)
      (?:[_.-]?(?:base|id|value|prod|live|[0-9]))?
      ["'\]]{0,2} (?:\s{0,4}:\s{0,4}[a-z&]{1,10})? \s{0,12} (?::=|=>|[:=,]) \(? \s{0,16} [bru]?["'`]
      ([^\s"'`]{8,512})
      ["'`]
    min_entropy: 2.5
    confidence: medium
    examples: ['api_key = "q8Zr2LmXv91TbKw4"']

  - name: Secret assigned to a name
    id: gemini_wrapper.bare.random
    pattern: |
      (?xim)
      (?:key|secret|token|passw(?:or)?d|passphrase|pwd|pass|credentials?|auth)
      (?:[_.-]?(?:base|id|value|prod|live|[0-9]))?
      [\ \t]{0,8} [:=>] [\ \t]{0,8}
      ([a-z0-9+/_~!@%^*-][a-z0-9+/_.~!@%^*$\#=-]{7,511})
      (?:[\s;&"'<]|$)
    min_entropy: 2.5
    confidence: medium
    examples: ['api_key: q8Zr2LmXv91TbKw4']

  - name: Password assigned to a name
    id: gemini_wrapper.password
    pattern: |
      (?xi)
      (?:passw(?:or)?d|passphrase|pwd) ["'\]]{0,2} \s{0,12} (?::=|=>|[:=]) \s{0,16} ["'] ([^\s"']{6,128}) ["']
    min_entropy: 2.0
    confidence: medium
    examples: ['password = "Summer2024!"']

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
