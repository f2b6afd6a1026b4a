# Model-written, and not clinically reviewed.
# Texto escrito por un modelo, sin revisión clínica.
headings:
  seen: Qué vio el programa
  meaning: Qué puede ser una marca, en general
  symptoms: Síntomas posibles, en general
  precautions: Cuidados generales
  next: Qué suele pasar después
  questions: Preguntas para su médico
  limits: Qué no puede saber este programa
  urgent: Consejo general sobre cuándo pedir ayuda de inmediato
subject: "Tema (MeSH): {subject}"
introduction: >-
  Un programa revisó sus imágenes. Esta hoja le dice qué marcó. No es un diagnóstico, y ningún
  médico la ha visto aún.
one_area: La zona
numbered_area: La zona {number}
place: "{area} está {place}."
size: Mide unos {size} en su parte más ancha.
like: Es más o menos como {thing}.
things:
  2: la cabeza de un alfiler
  3: una semilla de sésamo
  4.5: un grano de pimienta
  6: una lenteja
  8: un guisante
  12: un arándano
  17: una uva
  23: una cereza
  32: una nuez
  43: una pelota de golf
  54: una ciruela
  67: una pelota de tenis
  82: una naranja
  110: una toronja
  150: un melón pequeño
no_size: El programa no puede dar un tamaño con esta imagen.
more_areas: El resto está en el informe para su médico.
nothing_found: >-
  El programa no marcó nada en estas imágenes. Solo busca ciertos cambios, y puede no verlos. Por
  eso, este resultado no descarta un problema.
left_out: No pudo usar todas sus imágenes. El informe para su médico dice por qué.
harmless: También se marcan zonas que no hacen daño, y el programa puede no ver algo.
edges: {L: Su izquierda, R: Su derecha, A: Delante, P: Detrás, H: Arriba, F: Abajo}
usual_sides: Los lados se indican como se suelen mostrar estas imágenes.
patient_id: N.º de paciente {id}
date: Imágenes del {day} de {month} de {year}
months: [enero, febrero, marzo, abril, mayo, junio, julio, agosto, septiembre, octubre, noviembre,
  diciembre]
contact: "Si tiene dudas: {contact}"
revision: "Versión {number}: esta hoja sustituye a cualquier otra anterior."
notice: >-
  Hecho por un programa (Pillion {version}, modelo {model}). No lo ha revisado una persona. Pillion
  no es un producto sanitario certificado.
authorship: El texto lo escribió un modelo y no tiene revisión clínica.
reviewed_introduction: >-
  Un programa revisó sus imágenes. Esta hoja le dice qué marcó. {reviewer} ha visto el resultado.
  Esta hoja no es un diagnóstico.
reviewed_edited: El médico cambió el texto del informe. Si no dicen lo mismo, vale el informe.
reviewed_next: >-
  Su médico leerá el informe y hablará con usted. Le dirán si hace falta otra cita o una prueba.
reviewed_notice: >-
  Hecho por un programa (Pillion {version}, modelo {model}). Revisado por {reviewer}. Pillion no es
  un producto sanitario certificado.
