# Rules added to the scanner's own. `secret_spans.py` judges each match by its rule's id: a `random` value must look
# random, and a `lead` only marks where `secret_commands.py` reads on, which spares it a slower pass over the text.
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

  - name: Authorization header
    id: gemini_wrapper.header.random
    pattern: |
      (?x)
      \b (?:Bearer|Basic|Token) [\ ] ([A-Za-z0-9+/_.~=-]{16,1000})
    min_entropy: 2.5
    confidence: medium
    examples: ['Authorization: Bearer q8Zr2LmXv91TbKw4']

  - name: Password given to a program
    id: gemini_wrapper.lead
    pattern: |
      (?x)
      ( (?i: identified [\ ] (?:by|with) | masterauth | oracle:thin: ) | @(?:tcp|unix)\( | chpasswd
      | (?: login | [aA]uth(?:entication)? | Credentials? | getConnection | mysqli_connect | PDO ) [\ ]? [=:]? [\ ]? [(\[]
        [^\n()]{0,100} , [\ ]? ["']
      | \b (?: curl | mysql[a-z]* | mariadb | sshpass | (?:redis|valkey)-[a-z]+ | login | htpasswd | mongo[a-z]* | ldap[a-z]+
             | sqlcmd | bcp | (?:un)?zip | 7z | mosquitto_[a-z]+ | smbclient | openssl | ssh-keygen | lftp | ipmitool
             | cqlsh | cypher-shell | security | http )
        ["',]{0,2} [\ ] (?: [^\n]{0,300} [\ "'] )? (?: -[A-Za-z-] | \\\r?\n )
      | auth-pass | stats [\ ] auth | NEO4J_AUTH | --password-stdin | (?i: set [\ ] password [\ ] for )
      | user [\ ] \S{1,40} [\ ] on [\ ] [^\n]{0,100} > | rabbitmqctl [\ ] | sqlplus [\ ] | redis-cli [\ ] )
    min_entropy: 0.0
    confidence: medium
    examples: ['mysql -u root -phunter2']
