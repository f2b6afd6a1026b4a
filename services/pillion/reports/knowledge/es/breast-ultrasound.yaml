# Model-written, and not clinically reviewed.
# Texto escrito por un modelo, sin revisión clínica.
title: Su ecografía de mama
subject: Ultrasonografía Mamaria
marked_one: Marcó una zona que se ve distinta del resto de la mama.
marked_several: >-
  Marcó {count} zonas que se ven distintas del resto de la mama. Un mismo punto puede estar marcado
  en más de una imagen.
sides: {left: en su mama izquierda, right: en su mama derecha}
no_side: en una de las imágenes
picture_sides: {left: Su mama izquierda, right: Su mama derecha}
caption_marked: Una de sus imágenes. La línea naranja muestra lo que se marcó.
caption_unmarked: Una de sus imágenes. No hay nada marcado.
meaning: >-
  Las mamas suelen tener bultos y zonas más densas, y la mayoría no hacen daño. Algunos son bolsas
  de líquido. Unos pocos necesitan atención, y por eso un médico los revisa.
symptoms: >-
  La mayoría no nota nada. Hay quien nota un bulto o un punto que duele. Hay quien ve un cambio en
  la piel o en el pezón.
precautions: >-
  Vaya a sus citas, y vuelva si se lo piden. Conozca cómo son sus mamas a la vista y al tacto. No
  cambie sus medicinas por esta hoja.
next: >-
  Un radiólogo, el médico que lee las imágenes, las verá todas y hará un informe. Ese informe es el
  que cuenta. Su médico lo verá con usted y le dirá si hacen falta más pruebas.
questions:
  - ¿El radiólogo está de acuerdo con la marca?
  - ¿Ya estaba en mis imágenes de antes?
  - ¿Necesito más pruebas?
  - ¿Cuándo sabré algo?
questions_unmarked:
  - ¿Qué vio el radiólogo?
  - ¿Cuándo me toca el próximo control?
  - ¿Cuándo sabré algo?
urgent: >-
  Diga lo que diga la prueba, pida ayuda ese mismo día si tiene fiebre y una mama roja, caliente y
  con dolor. Avise pronto a su médico si nota un bulto nuevo, un cambio en la piel o el pezón, o
  líquido por el pezón.
limits: >-
  No puede decirle qué es una marca, ni si necesita atención. Solo ve las fotos que se guardaron,
  no toda la mama.
