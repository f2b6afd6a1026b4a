# Model-written, and not clinically reviewed.
# Texto escrito por un modelo, sin revisión clínica.
title: Su resonancia del cerebro
subject: Encéfalo; Imagen por Resonancia Magnética
marked_one: Marcó una zona que se ve distinta del resto del cerebro.
marked_several: Marcó {count} zonas que se ven distintas del resto del cerebro.
sides:
  left: en el lado izquierdo de su cerebro
  right: en el lado derecho de su cerebro
  bilateral: a ambos lados del centro de su cerebro
no_side: en su cerebro
caption_marked: Un corte de su prueba. La línea naranja muestra lo que se marcó.
caption_unmarked: Un corte de su prueba. No hay nada marcado.
meaning: >-
  Una zona del cerebro puede verse más clara por muchas causas. Puede ser una hinchazón, una
  cicatriz o un bulto. Unas necesitan atención y otras no.
symptoms: >-
  Mucha gente no nota nada. Hay quien tiene dolor de cabeza, convulsiones o un brazo o una pierna
  débil. Hay quien nota cambios al hablar, ver o recordar.
precautions: >-
  Vaya a sus citas. No cambie sus medicinas por esta hoja. Si ha tenido una convulsión o un desmayo,
  hable con su médico antes de conducir o nadar.
next: >-
  Un radiólogo, el médico que lee las imágenes, las verá todas y hará un informe. Ese informe es el
  que cuenta. Su médico lo verá con usted y le dirá si hacen falta más pruebas.
questions:
  - ¿El radiólogo está de acuerdo con la marca?
  - ¿Tiene que ver con cómo me siento?
  - ¿Necesito más pruebas?
  - ¿Cuándo sabré algo?
questions_unmarked:
  - ¿Qué vio el radiólogo?
  - ¿Qué más puede causar lo que siento?
  - ¿Cuándo sabré algo?
limits: >-
  No puede decirle qué es una marca, ni si va a cambiar. No busca manchas muy pequeñas, sangrados ni
  infartos del cerebro.
urgent: >-
  Diga lo que diga la prueba, llame a emergencias si tiene una convulsión o un dolor de cabeza
  súbito y muy fuerte. Llame también si de pronto pierde fuerza o tacto, o le cuesta hablar o ver.
  Llame si hay confusión o si cuesta despertarle.
